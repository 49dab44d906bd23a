"""Runs clang-tidy on every C++ and CUDA file, or on those named after the build folder."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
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
    if entry["file"].endswith("_windows.cpp"):
        flags.append("--target=x86_64-w64-mingw32")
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


def project_files() -> list[Path]:
    command = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "*.cpp", "*.cu"]
    names = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    return [ROOT / name for name in names]


def plain_entry(path: Path) -> dict[str, str]:
    """For a file that the build leaves out, such as a fuzzer or an example."""
    compiler = (shutil.which("nvcc") or "nvcc") if path.suffix == ".cu" else "c++"
    is_users = any(path.is_relative_to(ROOT / name) for name in ("examples", "tests/build"))
    folders = ["include"] if is_users else ["include", "src", "tests"]
    command = [compiler, *(f"-I{ROOT / name}" for name in folders)]
    return {"file": str(path), "command": shlex.join(command)}


def main() -> int:
    entries = json.loads((Path(sys.argv[1]) / "compile_commands.json").read_text())
    built = {Path(entry["file"]).resolve(): entry for entry in entries}
    paths = [Path(name).resolve() for name in sys.argv[2:]] or project_files()
    if not any(path.suffix == ".cu" for path in built):
        paths = [path for path in paths if path.suffix != ".cu"]
    chosen = [built.get(path) or plain_entry(path) for path in paths]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        passed = list(pool.map(check, chosen))
    print(f"clang-tidy: {sum(passed)} of {len(passed)} files are clean")
    return 0 if passed and all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
