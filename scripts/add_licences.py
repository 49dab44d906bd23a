"""Adds to a repaired wheel the licences of all that it bundles.

add_licences.py WHEEL FOLDER_OF_OTHER_LICENCES OUTPUT_FOLDER
"""

import re
import shutil
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

# These are compiled in, and so leave no library to find them by.
HEADER_PACKAGES = ["libeigen3-dev", "nlohmann-json3-dev", "libboost-program-options-dev"]
# scripts/build-slim-libraries makes these, and keeps their licences.
OWN_BUILDS = ("libopencv_", "libav")


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def package_of(library: Path) -> str:
    """auditwheel has put a hash into the library's name."""
    name = re.sub(r"-[0-9a-f]{8}(?=[.-])", "", library.name)
    return output_of("dpkg-query", "--search", f"*/{name}").partition(":")[0]


def add_licences(root: Path, others: Path) -> None:
    folder = next(root.glob("*.dist-info")) / "licenses" / "bundled"
    shutil.copytree(others, folder)
    shutil.copytree("/usr/share/common-licenses", folder / "common-licenses")
    libraries = [path for path in root.glob("*.libs/*") if not path.name.startswith(OWN_BUILDS)]
    packages = sorted({*map(package_of, libraries), *HEADER_PACKAGES})
    for package in packages:
        shutil.copy(f"/usr/share/doc/{package}/copyright", folder / f"{package}.txt")
    for file in metadata.files("nanobind") or []:
        if file.name == "LICENSE":
            shutil.copy(str(file.locate()), folder / f"nanobind-{file.parent.name}.txt")
    toolkit = Path(shutil.which("nvcc") or "nvcc").resolve().parents[1]
    terms = [
        *toolkit.glob("EULA.txt"),
        *toolkit.glob("**/nvidia_cuda_runtime*/**/License.txt"),
        *Path("/usr/share/doc").glob("cuda-cudart-*/copyright"),
    ]
    if not terms:
        sys.exit(f"{toolkit} has no EULA.txt, and the CUDA runtime must ship with its terms.")
    shutil.copy(terms[0], folder / "cuda-runtime.txt")
    line = "--showformat=${Package}: ${source:Package}=${source:Version}\n"
    (folder / "README.txt").write_text(
        "The wheel holds these libraries of Debian, unchanged, and OpenCV and FFmpeg as built\n"
        "from Debian's sources. `apt-get source` with the name after the colon fetches each one's\n"
        "source, which is also at https://snapshot.debian.org.\n\n"
        + output_of("dpkg-query", "--show", line, *packages)
    )


def main() -> None:
    wheel, others, output = map(Path, sys.argv[1:])
    output.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as unpacked:
        output_of(sys.executable, "-m", "wheel", "unpack", "--dest", unpacked, wheel)
        (root,) = Path(unpacked).iterdir()
        add_licences(root, others)
        output_of(sys.executable, "-m", "wheel", "pack", "--dest-dir", output, root)


if __name__ == "__main__":
    main()
