"""Times whole runs of the program on the kitchen, stage by stage, on each back end."""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

# The photos then lie on the depth images as they are.
SAME_CAMERA = "--color-intrinsics 585,585,320,240"
LENS = "--color-intrinsics 525,525,320,240 --distortion 0.1,-0.1,0.001,0.001"
# Each case reads the dataset so many times over, with these options.
CASES = [
    (1, "--voxel 0.01 --volume map.tsdf"),
    (3, "--voxel 0.01"),
    (5, "--voxel 0.01"),
    (5, "--voxel 0.01 --no-color"),
    (5, f"--voxel 0.01 {SAME_CAMERA}"),
    (5, f"--voxel 0.01 {LENS}"),
    (1, "--voxel 0.005"),
    (1, "--voxel 0.002"),
]


def run_once(command: list[str]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        done = subprocess.run(command, cwd=folder, check=True, capture_output=True)
        wall_s = time.perf_counter() - start
    report = json.loads(done.stdout)
    return {"process": wall_s, **report["seconds"], "GPU GB": report["peak_gpu_memory"] / 1e9}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("kitchen", type=Path)
    parser.add_argument("--backends", default="cpu,cuda,auto")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    for times, options in CASES:
        command = [str(arguments.program.resolve()), *[str(arguments.kitchen.resolve())] * times]
        command += [*options.split(), "--max-depth", "4", "-o", "mesh.ply", "--json"]
        print(f"{times} x kitchen {options}")
        for backend in arguments.backends.split(","):
            runs = [run_once([*command, "--backend", backend]) for _ in range(arguments.runs)]
            medians = {key: statistics.median(run[key] for run in runs) for key in runs[0]}
            print(
                f"  {backend}:",
                *(f"{key} {value:.3f}" for key, value in medians.items()),
                flush=True,
            )


if __name__ == "__main__":
    main()
