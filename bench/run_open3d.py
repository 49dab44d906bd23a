"""Fuses a 7-Scenes folder with Open3D's VoxelBlockGrid, and prints its timings as JSON."""

import argparse
import json
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import open3d as o3d

LIMITS = {"depth_scale": 1000.0, "depth_max": 4.0, "trunc_voxel_multiplier": 4.0}


def decode(pose_file: Path, color: bool) -> tuple[list[Any], Any]:
    stem = str(pose_file).removesuffix("pose.txt")
    files = [stem + "depth.png", *([stem + "color.jpg"] if color else [])]
    camera_from_world = o3d.core.Tensor(np.linalg.inv(np.loadtxt(pose_file)))
    return [o3d.t.io.read_image(file) for file in files], camera_from_world


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("mesh", type=Path)
    parser.add_argument("--voxel", type=float, required=True)
    parser.add_argument("--block-side", type=int, default=8)
    parser.add_argument("--type", default="float32", help="of weights and colours; or uint16")
    parser.add_argument("--color", action="store_true")
    args = parser.parse_args()

    started = time.perf_counter()
    pose_files = sorted(args.folder.glob("*.pose.txt"))
    with ThreadPoolExecutor() as pool:
        frames = list(pool.map(decode, pose_files, [args.color] * len(pose_files)))
    camera = o3d.core.Tensor(np.loadtxt(args.folder / "camera-intrinsics.txt"))
    layers = {"tsdf": 1, "weight": 1} | ({"color": 3} if args.color else {})
    grid = o3d.t.geometry.VoxelBlockGrid(
        attr_names=list(layers),
        attr_dtypes=[o3d.core.float32] + [getattr(o3d.core, args.type)] * (len(layers) - 1),
        attr_channels=list(layers.values()),
        voxel_size=args.voxel,
        block_resolution=args.block_side,
        # Room for the whole scene, so that it never rehashes.
        block_count=int(1000 / args.voxel**2 / args.block_side**3) + 1000,
    )
    loaded = time.perf_counter()
    for images, pose in frames:
        blocks = grid.compute_unique_block_coordinates(images[0], camera, pose, **LIMITS)
        grid.integrate(blocks, *images, *[camera] * len(images), pose, **LIMITS)
    fused = time.perf_counter()
    mesh = grid.extract_triangle_mesh(weight_threshold=0.5)
    meshed = time.perf_counter()
    o3d.io.write_triangle_mesh(str(args.mesh), mesh.to_legacy())
    timings = {
        "integrate_ms_per_frame": 1000 * (fused - loaded) / len(frames),
        "mesh_ms": 1000 * (meshed - fused),
        "total_s": time.perf_counter() - started,
    }
    print(json.dumps(timings))


if __name__ == "__main__":
    main()
