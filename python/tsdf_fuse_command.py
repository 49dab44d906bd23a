"""Starts the program that pip installs. It lies outside the package, so that NumPy is not loaded."""

import os
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(__file__), "tsdf_fuse", "tsdf_fuse")
    os.execv(program, [program, *sys.argv[1:]])
