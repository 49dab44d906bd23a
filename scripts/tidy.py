"""Runs clang-tidy on every C++ and CUDA file of a build, or on the files named after it."""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

# Flags that only GCC knows are no finding.
COMMON_FLAGS = ["-std=c++20", "-Wno-unknown-warning-option", "-Wno-ignored-optimization-argument"]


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


def check(entry: dict[str, str]) -> bool:
    command = shlex.split(entry["command"])
    flags = COMMON_FLAGS + preprocessor_flags(command)
    if entry["file"].endswith(".cu"):
        flags += cuda_flags(next(word for word in command if word.endswith("nvcc")))
    tool = "clang-tidy-22"
    if entry["file"].endswith("pcl_module.cpp"):
        # PCL includes a part of Boost 1.74 that Clang has refused since version 20.
        tool = "clang-tidy-19"
        flags.append("-Wno-enum-constexpr-conversion")
    result = subprocess.run(
        [tool, "--quiet", entry["file"], "--", *flags],
        capture_output=True,
        text=True,
        check=False,
    )
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    entries = json.loads((Path(sys.argv[1]) / "compile_commands.json").read_text())
    wanted = {str(Path(name).resolve()) for name in sys.argv[2:]}
    root = str(Path(__file__).resolve().parent.parent)
    by_file = {entry["file"]: entry for entry in entries if entry["file"].startswith(root)}
    # Files that this build leaves out, such as the fuzzers, need only the project's own headers.
    plain = shlex.join(["c++", f"-I{root}/src", f"-I{root}/include", f"-I{root}/tests"])
    for path in (*Path(root).glob("src/**/*.cpp"), *Path(root).glob("tests/**/*.cpp")):
        by_file.setdefault(str(path), {"file": str(path), "command": plain})
    chosen = [entry for file, entry in by_file.items() if not wanted or file in wanted]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        passed = list(pool.map(check, chosen))
    print(f"clang-tidy: {sum(passed)} of {len(passed)} files are clean")
    return 0 if passed and all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
