"""Times texturing beside Open3D's rigid colour map optimisation, in CPU time.

The dataset is in the 7-Scenes layout. Both get the refined poses; Open3D colours the vertices of
the whole mesh, as its method needs. It needs the Python package open3d.
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import open3d


def ours_s(program: Path, dataset: Path, folder: Path) -> float:
    def run(*words: object) -> dict[str, float]:
        command = [str(program), *map(str, words), "--json"]
        done = subprocess.run(command, check=True, capture_output=True)
        return dict(json.loads(done.stdout)["seconds"])

    volume, poses = folder / "map.tsdf", folder / "poses.txt"
    run(dataset, "--refine", "--volume", volume, "--save-poses", poses, "-o", folder / "map.ply")
    # With one thread, the time on the clock is the CPU's.
    words = ("--texture", "--triangles", 100000, "--threads", 1, "-o", folder / "map.glb")
    return run("mesh", volume, "--photos", dataset, *words)["texture"]


def open3d_s(dataset: Path, folder: Path) -> float:
    images, cameras = [], []
    poses = np.loadtxt(folder / "poses.txt").reshape(-1, 4, 4)
    for depth, pose in zip(sorted(dataset.glob("*.depth.png")), poses, strict=True):
        (color,) = dataset.glob(depth.name.replace("depth.png", "color.*"))
        pair = [open3d.io.read_image(str(file)) for file in (color, depth)]
        images.append(
            open3d.geometry.RGBDImage.create_from_color_and_depth(
                *pair, convert_rgb_to_intensity=False
            )
        )
        camera = open3d.camera.PinholeCameraParameters()
        camera.intrinsic = open3d.camera.PinholeCameraIntrinsic(640, 480, 525, 525, 320, 240)
        camera.extrinsic = np.linalg.inv(pose)
        cameras.append(camera)
    path = open3d.camera.PinholeCameraTrajectory()
    path.parameters = cameras
    mesh = open3d.io.read_triangle_mesh(str(folder / "map.ply"))
    colors = open3d.pipelines.color_map
    start = time.process_time()
    colors.run_rigid_optimizer(
        mesh, images, path, colors.RigidOptimizerOption(maximum_iteration=30)
    )
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--program", type=Path, default=Path("build/release/tsdf_fuse"))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        ours = ours_s(arguments.program, arguments.dataset, Path(folder))
        peer = open3d_s(arguments.dataset, Path(folder))
    print(f"{ours:.2f} s; Open3D takes {peer:.1f} s, {peer / ours:.1f} times as long")


if __name__ == "__main__":
    main()
