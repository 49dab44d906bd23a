"""Reads a folder of binary PCD scans with poses, needing only NumPy."""

from pathlib import Path

import numpy as np

MIN_RANGE_M = 2.0
MAX_RANGE_M = 50.0


def read_points(path: Path) -> np.ndarray:
    """The points of a binary PCD file whose fields are all floats, x, y and z first."""
    header, body = path.read_bytes().split(b"DATA binary\n", 1)
    keys = {line.split()[0]: line.split()[1:] for line in header.decode().splitlines()}
    count, fields = int(keys["POINTS"][0]), len(keys["FIELDS"])
    return np.frombuffer(body, "<f4", count * fields).reshape(count, fields)[:, :3].astype(float)


def read_scans(folder: Path) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each scan's points within range and its sensor's position, in the world."""
    (pose_file,) = folder.glob("*poses.txt")
    table = np.loadtxt(pose_file)
    poses = table.reshape(-1, 4 if table.shape[1] == 4 else 3, 4)[:, :3]
    scans = []
    for path in sorted(folder.glob("[Ss]cans/*.pcd"), key=lambda path: int(path.stem)):
        world_from_sensor = poses[int(path.stem)]
        points_m = read_points(path)
        range_m = np.sqrt((points_m**2).sum(axis=1))
        points_m = points_m[(range_m >= MIN_RANGE_M) & (range_m <= MAX_RANGE_M)]
        sensor_m = world_from_sensor[:, 3].copy()
        scans.append(
            (np.einsum("ij,nj->ni", world_from_sensor[:, :3], points_m) + sensor_m, sensor_m)
        )
    return scans
