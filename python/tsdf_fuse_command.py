"""Starts the program that pip installs. Outside the package, it need not load NumPy."""

import os
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(__file__), "tsdf_fuse", "tsdf_fuse")
    # In a chroot with no /proc, the loader learns only from this where the bundled libraries are.
    os.environ["LD_ORIGIN_PATH"] = os.path.dirname(program)
    os.execv(program, [program, *sys.argv[1:]])
