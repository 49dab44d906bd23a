"""Writes kitchen and kaist03 as each kind of ROS recording, and compares each with the folder.

    PYTHONPATH=tests/python python bench/recordings.py build/release/tsdf_fuse DATA

It needs the packages rosbags and open3d. Times are the least of three runs of the whole process.
"""

import importlib
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import open3d
from PIL import Image

bags = importlib.import_module("bags")


def write_kitchen(bag: object, folder: Path, times: int = 1) -> None:
    depths = [np.asarray(Image.open(file)) for file in sorted(folder.glob("*.depth.png"))]
    colors = [np.asarray(Image.open(file)) for file in sorted(folder.glob("*.color.jpg"))]
    poses = [np.loadtxt(file) for file in sorted(folder.glob("*.pose.txt"))]
    camera = np.loadtxt(folder / "camera-intrinsics.txt")
    bags.write_camera_run(bag, depths * times, camera, poses * times, colors * times)


def write_kaist(bag: object, folder: Path) -> None:
    files = sorted(folder.glob("Scans/*.pcd"))
    clouds = [np.asarray(open3d.io.read_point_cloud(str(file)).points) for file in files]
    rows = np.loadtxt(folder / "optimized_poses.txt").reshape(-1, 3, 4)[: len(files)]
    bags.write_lidar_run(bag, clouds, [np.vstack([pose, [0, 0, 0, 1]]) for pose in rows])


def run(program: str, dataset: Path, mesh: Path, options: list[str]) -> tuple[float, str]:
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        report = json.loads(
            subprocess.check_output([program, dataset, *options, "-o", mesh, "--json"])
        )
        seconds.append(time.perf_counter() - start)
    return min(
        seconds
    ), f"{min(seconds):.2f} s, {report['peak_memory'] >> 20} MiB, {report['triangles']} triangles"


def main(program: str, data: Path) -> None:
    # Both runs get the camera of the depth for the photos too.
    for_kitchen = ["--color-intrinsics", "585,585,320,240"]
    for_kaist = ["--voxel", "0.1", "--min-depth", "2", "--max-depth", "50"]
    for name, write, options in (
        ("kitchen", write_kitchen, for_kitchen),
        ("kaist03", write_kaist, for_kaist),
    ):
        with tempfile.TemporaryDirectory() as scratch:
            reference, mesh = Path(scratch, "folder.ply"), Path(scratch, "bag.ply")
            folder_s, text = run(program, data / name, reference, options)
            print(f"{name}: {text}", flush=True)
            for kind in bags.KINDS + ["tenfold"] * (name == "kitchen"):
                with tempfile.TemporaryDirectory() as folder:
                    with bags.Bag(Path(folder), kind.replace("tenfold", "mcap-storage")) as bag:
                        write_kitchen(bag, data / name, 10) if kind == "tenfold" else write(
                            bag, data / name
                        )
                    seconds, text = run(program, bag.path, mesh, options)
                command = [
                    program,
                    "evaluate",
                    str(mesh),
                    "--reference",
                    str(reference),
                    "--threshold",
                    "0.002",
                    "--json",
                ]
                score = json.loads(subprocess.check_output(command))["f_score"]
                print(
                    f"  {kind}: {text}, {seconds / folder_s:.2f}x, F-score at 2 mm {score:.4f}",
                    flush=True,
                )


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
