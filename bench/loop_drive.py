"""Simulates a LiDAR's drive of 1 km round a block, and tracks it beside KISS-SLAM.

The scanner's beams are a little off their nominal angles, as real ones are, so odometry drifts.
It needs the Python package kiss-slam.
"""

import argparse
import json
import math
import resource
import subprocess
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

HALF_SIDE_M, CORNER_M, STEP_M, RANGE_M = 131.4, 15.0, 1.5, 80.0
BEAMS, COLUMNS = 32, 900
LAP_M = 8 * (HALF_SIDE_M - CORNER_M) + 2 * math.pi * CORNER_M


def turn_about(axis: int, angle: float) -> Array:
    a, b = (axis + 1) % 3, (axis + 2) % 3
    turn = np.eye(4)
    turn[a, a] = turn[b, b] = math.cos(angle)
    turn[a, b], turn[b, a] = -math.sin(angle), math.sin(angle)
    return turn


def pose_at(driven_m: float) -> Array:
    side, along_m = divmod(driven_m, LAP_M / 4)
    straight_m = HALF_SIDE_M - CORNER_M
    heading = max(along_m - 2 * straight_m, 0) / CORNER_M
    pose = turn_about(2, heading) @ turn_about(1, 0.01 * math.sin(driven_m / 5))
    pose[0, 3] = min(along_m - straight_m, straight_m) + CORNER_M * math.sin(heading)
    pose[1, 3] = math.sin(driven_m / 23) - straight_m - CORNER_M * math.cos(heading)
    pose[2, 3] = 1.8
    return turn_about(2, side * math.pi / 2) @ pose


def town(random: np.random.Generator) -> Array:
    """The least and greatest corners of houses, parked cars and poles."""
    boxes = []
    for side in range(4):
        turn = turn_about(2, side * math.pi / 2)[:3, :3]
        for out in (-1, 1):
            end_m = HALF_SIDE_M + (10 if out > 0 else -28)
            for x_m in np.arange(-end_m, end_m, 13):
                house = random.uniform(14, 19), random.uniform((3, 4, 3), (6, 6, 14))
                for off_m, size_m in (house, (5.5, (2.1, 0.9, 1.5)), (7.5, (0.12, 0.12, 6))):
                    if random.uniform() < 0.25:
                        continue
                    foot_m = np.array([x_m + random.uniform(-3, 3), -HALF_SIDE_M - out * off_m, 0])
                    corners = (foot_m + np.array([[-1, -1, 0], [1, 1, 1]]) * size_m) @ turn.T
                    boxes.append(np.sort(corners, axis=0))
    return np.array(boxes)


def rays_of(elevations: Array) -> Array:
    up, around = np.meshgrid(elevations, np.arange(COLUMNS) * (2 * math.pi / COLUMNS) + 1e-3)
    rays = [np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)]
    return np.stack(rays, axis=-1).reshape(-1, 3)


def write_drive(folder: Path, seed: int) -> Array:
    """Returns the true poses, which the folder does not hold."""
    random = np.random.default_rng(seed)
    boxes = town(random)
    elevations = np.radians(np.linspace(-25, 12, BEAMS))
    nominal = rays_of(elevations)
    true = rays_of(elevations + np.radians(random.normal(0.1, 0.05, BEAMS)))
    poses = np.array([pose_at(float(at_m)) for at_m in np.arange(0, LAP_M + 40, STEP_M)])
    folder.mkdir(parents=True)
    for number, pose in enumerate(poses):
        per_ray = np.ascontiguousarray(1 / (true @ pose[:3, :3].T).T, np.float32)
        range_m = np.where(per_ray[2] < 0, -pose[2, 3] * per_ray[2], np.inf)
        for low, high in (boxes - pose[:3, 3]).astype(np.float32):
            if np.abs(low + high).max() > 2 * RANGE_M:
                continue
            a, b = low[:, None] * per_ray, high[:, None] * per_ray
            enters, leaves = np.minimum(a, b).max(axis=0), np.maximum(a, b).min(axis=0)
            range_m = np.where(
                (enters > 0) & (enters < np.minimum(leaves, range_m)), enters, range_m
            )
        hit = range_m < RANGE_M
        points_m = nominal[hit] * random.normal(range_m[hit], 0.02)[:, None]
        np.c_[points_m, np.zeros(len(points_m))].astype(np.float32).tofile(
            folder / f"{number:06}.bin"
        )
    return poses


def path_error_m(found: Array, true: Array) -> float:
    a, b = (poses[:, :3, 3] - poses[:, :3, 3].mean(axis=0) for poses in (found, true))
    left, _, right = np.linalg.svd(a.T @ b)
    turn = left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right
    return float(np.sqrt(((a @ turn - b) ** 2).sum(axis=1).mean()))


def ours(program: Path, scans: Path) -> tuple[Array, int, float]:
    saved = scans.parent / "found.txt"
    command: list[str | Path] = [
        program,
        scans,
        "--track",
        "--voxel",
        "1",
        "--backend",
        "cpu",
        "--threads",
        "1",
    ]
    command += ["--save-poses", saved, "--volume", scans.parent / "drive.tsdf", "--json"]
    report = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return np.loadtxt(saved).reshape(-1, 4, 4), report["loops"], used.ru_utime + used.ru_stime


def kiss_slam(scans: Path) -> tuple[Array, int, float]:
    from kiss_slam.config import load_config
    from kiss_slam.slam import KissSLAM

    config = load_config(None)
    config.odometry.preprocessing.deskew = False
    config.odometry.registration.max_num_threads = 1
    slam = KissSLAM(config)
    start = time.process_time()
    for file in sorted(scans.iterdir()):
        slam.process_scan(
            np.fromfile(file, np.float32).reshape(-1, 4)[:, :3].astype(float), np.empty(0)
        )
    slam.generate_new_node()
    slam.local_map_graph.erase_last_local_map()
    poses, _ = slam.fine_grained_optimization()
    return np.array(poses), len(slam.get_closures()), time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new folder, for about 300 MB of scans")
    parser.add_argument("--program", type=Path, default=Path("build/release/tsdf_fuse"))
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    scans = args.folder / "scans"
    true = write_drive(scans, args.seed)
    results = {"tsdf_fuse": ours(args.program, scans), "KISS-SLAM": kiss_slam(scans)}
    for name, (poses, loops, seconds) in results.items():
        error_cm, each_ms = 100 * path_error_m(poses, true), 1000 * seconds / len(true)
        print(f"{name}: {error_cm:.1f} cm off, {loops} loops, {each_ms:.0f} ms of CPU time a scan")


if __name__ == "__main__":
    main()
