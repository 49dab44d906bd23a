"""Rules for the sources that no compiler checks. The argument is the path of cmake."""

import re
import subprocess
import sys
import tempfile
import unittest
from collections import Counter
from pathlib import Path

CMAKE = sys.argv.pop(1)
ROOT = Path(__file__).resolve().parents[1]
SOURCES = {
    path.relative_to(ROOT / "src"): path.read_text()
    for path in (ROOT / "src").rglob("*")
    if path.suffix in (".h", ".cpp")
}
KERNELS = {path.relative_to(ROOT): path.read_text() for path in (ROOT / "cuda").rglob("*.cu*")}
# These parts are in what tsdf::volume links, and so know nothing of the command line.
BELOW_PIPELINE = ("base", "rules", "volume", "sensor", "slam", "surface", "analysis", "api")


def is_in_library(path):
    writes = re.search(r"writer|encoder|materials|export|occupancy|module_loader", path.name)
    return path.parts[0] in BELOW_PIPELINE or (path.parts[0] == "io" and writes)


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


def linked_types(text):
    """The full name of each type that is defined outside of classes and unnamed namespaces."""
    spaces = []
    # clang-format leaves just these at the start of a line.
    # A namespace of one line gets no closing comment, so it is passed over.
    opening = r"namespace ?(?P<space>[\w:]*) \{$(?!\n.*;\n\}\n)"
    keyword = r"(?:struct|class|union|enum(?: class)?)"
    definition = keyword + r" (?:alignas\(\w+\) )?(?P<type>[\w:]+)(?: final)? [{:]"
    for found in re.finditer(rf"^(?:{opening}|{definition}|\}}  // namespace)", text, re.M):
        if found["space"] is not None:
            spaces.append(found["space"])
        elif found["type"] is None:
            spaces.pop()
        elif all(spaces):
            yield "::".join([*spaces, found["type"]])
    assert not spaces


def twin_types(texts):
    counts = Counter(name for text in texts for name in set(linked_types(text)))
    return [name for name, count in counts.items() if count > 1]


class Rules(unittest.TestCase):
    def test_no_two_types_have_one_name(self):
        """The linker would keep the inline functions of one of them, and say nothing."""
        headers = [path.read_text() for path in (ROOT / "include").rglob("*.h")]
        texts = [*SOURCES.values(), *KERNELS.values(), *headers]
        self.assertEqual(twin_types(texts), [])
        twin = "namespace tsdf {\n{}struct Mesh {\n  int x;\n};\n{}}  // namespace tsdf\n"
        self.assertEqual(twin_types([*texts, twin.replace("{}", "")]), ["tsdf::Mesh"])
        hidden = twin.replace("{}", "namespace {\n", 1).replace("{}", "}  // namespace\n")
        self.assertEqual(twin_types([*texts, hidden]), [])

    def test_an_include_of_a_later_part_fails_the_build(self):
        for included, status in (("low/a.h", 0), ("high/b.h", 1)):
            with tempfile.TemporaryDirectory() as root:
                (Path(root) / "src/low").mkdir(parents=True)
                (Path(root) / "src/low/a.cpp").write_text(f'#include "{included}"\n')
                script = ROOT / "cmake/check_parts.cmake"
                command = [CMAKE, f"-DROOT={root}", "-DPARTS=low;high", "-P", script]
                done = subprocess.run(command, capture_output=True, check=False)
                self.assertEqual(done.returncode, status, done.stderr)

    def test_no_flag_is_spelled_out_in_what_the_library_links(self):
        below = {path: text for path, text in SOURCES.items() if is_in_library(path)}
        for path, text in (below | KERNELS).items():
            for literal, _ in literals(text):
                self.assertNotRegex(literal, r"--[a-z]", path)

    def test_a_setting_in_braces_is_always_part_of_a_message(self):
        for path, text in (SOURCES | KERNELS).items():
            for literal, call in literals(text):
                if re.search(r"\{[a-z-]+( \S+)?\}", literal):
                    self.assertNotRegex(call, r"^concat$|Error$", f"{path}: {literal}")

    def test_the_library_touches_no_back_end(self):
        for path in (ROOT / "src/api").glob("*.[ch]*"):
            code = re.sub(r"//.*", "", path.read_text())
            self.assertNotRegex(code, r"\b(Backend|SparseVolume|makeBackend)\b", path)


if __name__ == "__main__":
    unittest.main()
