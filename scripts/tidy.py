"""Runs clang-tidy on every C++ and CUDA file, or on those named after the build folder."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Flags that only GCC knows are no finding.
COMMON_FLAGS = ["-std=c++20", "-Wno-unknown-warning-option", "-Wno-ignored-optimization-argument"]
# The stable_sort of libstdc++ 12 calls a function that it has itself marked as deprecated.
# The compiler still reports each such call in our own code.
COMMON_FLAGS += ["-U__DEPRECATED"]


@dataclass
class Unit:
    """The files that the build compiles as one, and the command that does so."""

    paths: list[Path]
    command: list[str]


def preprocessor_flags(command: list[str]) -> list[str]:
    flags = []
    for before, word in pairwise(command):
        if word.startswith("-isystem="):
            flags += ["-isystem", word.removeprefix("-isystem=")]
        elif word.startswith(("-I", "-D", "-isystem")) or before == "-isystem":
            flags.append(word)
    return flags


def cuda_flags(nvcc: str) -> list[str]:
    """Clang does not understand nvcc's command line, but it can parse the host side itself."""
    toolkit = Path(nvcc).resolve().parent.parent
    return [
        *("-xcuda", "--cuda-host-only", "-nocudalib", "-Wno-unknown-cuda-version"),
        *(f"--cuda-path={toolkit}", "-isystem", str(toolkit / "include" / "cccl")),
    ]


def findings(path: Path, command: list[str]) -> str:
    flags = COMMON_FLAGS + preprocessor_flags(command)
    if path.suffix == ".cu":
        flags += cuda_flags(next(word for word in command if word.endswith("nvcc")))
    if path.name.endswith("_windows.cpp"):
        flags.append("--target=x86_64-w64-mingw32")
    tool = "clang-tidy-22"
    if path.name == "pcl_module.cpp":
        # PCL includes a part of Boost 1.74 that Clang has refused since version 20.
        tool = "clang-tidy-19"
        flags.append("-Wno-enum-constexpr-conversion")
    result = subprocess.run(
        [tool, "--quiet", f"--config-file={ROOT / '.clang-tidy'}", path, "--", *flags],
        capture_output=True,
        text=True,
        check=False,
    )
    if result.returncode == 0:
        return ""
    return result.stdout or result.stderr or f"{path}: {tool} ended with {result.returncode}"


def is_clean_as_one(unit: Unit) -> bool:
    """Most of the time goes into headers, which the joined files then read only once."""
    # The text is pasted, since some checks pass over included files. An #undef makes clang-tidy
    # forget the includes so far, which it would otherwise report as repeated.
    text = "#undef TSDF_NEXT_FILE\n".join(path.read_text() for path in unit.paths)
    with tempfile.TemporaryDirectory() as folder:
        joined = Path(folder) / unit.paths[0].name
        joined.write_text(text)
        return not findings(joined, [*unit.command, f"-I{unit.paths[0].parent}"])


def count_clean(unit: Unit) -> int:
    if len(unit.paths) > 1 and is_clean_as_one(unit):
        return len(unit.paths)
    # Checked alone, each file's findings have its own name and lines.
    found = [findings(path, unit.command) for path in unit.paths]
    print("".join(found), end="", flush=True)
    return found.count("")


def project_files() -> list[Path]:
    command = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "*.cpp", "*.cu"]
    names = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    return [ROOT / name for name in names]


def built_units(build: Path) -> list[Unit]:
    units = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        path = Path(entry["file"]).resolve()
        joins = path.parent.name == "Unity"
        names = re.findall(r'^#include "(.+)"', path.read_text(), re.M) if joins else [path]
        units[path] = Unit([Path(name).resolve() for name in names], shlex.split(entry["command"]))
    return list(units.values())


def plain_unit(path: Path) -> Unit:
    """For a file that the build leaves out, such as a fuzzer or an example."""
    compiler = (shutil.which("nvcc") or "nvcc") if path.suffix == ".cu" else "c++"
    is_users = any(path.is_relative_to(ROOT / name) for name in ("examples", "tests/build"))
    folders = ["include"] if is_users else ["include", "src", "tests"]
    return Unit([path], [compiler, *(f"-I{ROOT / name}" for name in folders)])


def main() -> int:
    units = built_units(Path(sys.argv[1]))
    built = {path for unit in units for path in unit.paths}
    paths = {Path(name).resolve() for name in sys.argv[2:]} or set(project_files())
    if not any(path.suffix == ".cu" for path in built):
        paths = {path for path in paths if path.suffix != ".cu"}
    units += map(plain_unit, sorted(paths - built))
    chosen = [Unit([path for path in unit.paths if path in paths], unit.command) for unit in units]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        clean = sum(pool.map(count_clean, chosen))
    total = sum(len(unit.paths) for unit in chosen)
    print(f"clang-tidy: {clean} of {total} files are clean")
    return 0 if 0 < clean == total else 1


if __name__ == "__main__":
    sys.exit(main())
