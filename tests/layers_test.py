"""The rules for src/ that docs/architecture.md gives."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SOURCES = {
    path.relative_to(ROOT / "src"): path.read_text()
    for path in (ROOT / "src").rglob("*")
    if path.suffix in (".h", ".cpp")
}
KERNELS = {path.relative_to(ROOT): path.read_text() for path in (ROOT / "cuda").rglob("*.cu*")}
# The manual's table of folders is the order, so that it cannot go out of date.
ORDER = re.findall(r"^\| `src/([a-z/]+)`", (ROOT / "docs/architecture.md").read_text(), re.M)


def includes(text):
    found = map(Path, re.findall(r'^#include "([^"]+)"', text, re.M))
    return [path for path in found if path in SOURCES]


def level(path):
    return ORDER.index(path.parent.as_posix())


def literals(text):
    """Each string literal, with the name of the innermost call around it."""
    calls = []
    token = r"""//.*|'(?:\\.|[^'\\])'|R"\(.*?\)"|"(?:\\.|[^"\\])*"|\w*\(|\)"""
    for found in re.findall(token, text):
        if found.startswith('"'):
            yield found, calls[-1] if calls else ""
        elif re.fullmatch(r"\w*\(", found):
            calls.append(found[:-1])
        elif found == ")":
            calls.pop()


class Layers(unittest.TestCase):
    def test_the_manual_lists_every_folder(self):
        self.assertCountEqual(ORDER, {path.parent.as_posix() for path in SOURCES})

    def test_a_folder_includes_only_those_before_it(self):
        for path, text in SOURCES.items():
            for included in includes(text):
                self.assertLessEqual(level(included), level(path), f"{path} includes {included}")

    def test_kernels_include_nothing_above_the_back_ends_interface(self):
        for path, text in KERNELS.items():
            for included in includes(text):
                self.assertLessEqual(level(included), ORDER.index("backend"), path)

    def test_no_flag_is_spelled_out_in_what_the_library_links(self):
        below = {path: text for path, text in SOURCES.items() if level(path) <= ORDER.index("api")}
        for path, text in (below | KERNELS).items():
            for literal, _ in literals(text):
                self.assertNotRegex(literal, r"--[a-z]", path)

    def test_a_setting_in_braces_is_always_part_of_a_message(self):
        for path, text in (SOURCES | KERNELS).items():
            for literal, call in literals(text):
                if re.search(r"\{[a-z-]+( \S+)?\}", literal):
                    self.assertNotRegex(call, r"^concat$|Error$", f"{path}: {literal}")

    def test_the_front_ends_include_only_public_headers_and_their_own(self):
        fronts = [ROOT / "python/src", ROOT / "src/cli", ROOT / "src/mpi"]
        for path in (path for folder in fronts for path in folder.rglob("*.[ch]*")):
            for included in includes(path.read_text()):
                self.assertEqual(included.parent.name, "cli", f"{path} includes {included}")

    def test_the_library_touches_no_back_end(self):
        for path in (ROOT / "src/api").glob("*.[ch]*"):
            code = re.sub(r"//.*", "", path.read_text())
            self.assertNotRegex(code, r"\b(Backend|SparseVolume|makeBackend)\b", path)


if __name__ == "__main__":
    unittest.main()
