"""Fuses a folder of clouds with VDBFusion, and prints its timings as JSON."""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import vdbfusion
from scans import read_scans


def write_ply(path: Path, vertices: np.ndarray, triangles: np.ndarray) -> None:
    faces = np.empty(len(triangles), dtype=[("corners", "u1"), ("vertices", "<i4", 3)])
    faces["corners"] = 3
    faces["vertices"] = triangles
    header = [
        "ply\nformat binary_little_endian 1.0",
        f"element vertex {len(vertices)}",
        *(f"property float {axis}" for axis in "xyz"),
        f"element face {len(faces)}\nproperty list uchar int vertex_indices\nend_header\n",
    ]
    path.write_bytes(
        "\n".join(header).encode() + vertices.astype("<f4").tobytes() + faces.tobytes()
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("mesh", type=Path)
    parser.add_argument("--voxel", type=float, required=True)
    parser.add_argument("--truncation-voxels", type=int, default=3)
    parser.add_argument("--step", type=int, default=1)
    args = parser.parse_args()

    started = time.perf_counter()
    scans = read_scans(args.folder)[:: args.step]
    volume = vdbfusion.VDBVolume(args.voxel, args.truncation_voxels * args.voxel, False)
    loaded = time.perf_counter()
    for points_m, sensor_m in scans:
        volume.integrate(points_m, sensor_m)
    fused = time.perf_counter()
    vertices, triangles = volume.extract_triangle_mesh(fill_holes=False, min_weight=0.0)
    meshed = time.perf_counter()
    write_ply(args.mesh, vertices, triangles)
    timings = {
        "integrate_ms_per_frame": 1000 * (fused - loaded) / len(scans),
        "mesh_ms": 1000 * (meshed - fused),
        "total_s": time.perf_counter() - started,
    }
    print(json.dumps(timings))


if __name__ == "__main__":
    main()
