"""Writes a survey of hills, seen from above by a depth camera, of any size.

The hills repeat, so a few images serve for all frames, as hard links. Each point is seen about ten
times. At 1 cm, the volume takes about 1.6 MB for each square metre.
"""

import argparse
import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

HEIGHT_M = 3.2
STEP_X_M = 2.0
STEP_Y_M = 0.6
# The hills repeat after so many steps.
PERIOD_X = 4
PERIOD_Y = 12
# The camera looks down -z; or, for a cliff, along +x.
DOWN = np.diag([1.0, -1.0, -1.0])
CLIFF_FROM_GROUND = np.array([[0.0, 0.0, -1.0], [0.0, 1.0, 0.0], [1.0, 0.0, 0.0]])


def ground_m(x_m: NDArray[np.float64], y_m: NDArray[np.float64]) -> NDArray[np.float64]:
    u = x_m * (2 * math.pi / (PERIOD_X * STEP_X_M))
    v = y_m * (2 * math.pi / (PERIOD_Y * STEP_Y_M))
    return np.asarray(0.3 * np.sin(u) * np.cos(v) + 0.04 * np.sin(7 * u + 1) * np.sin(5 * v))


def depth_mm(x_m: float, y_m: float, camera: NDArray[np.float64], relief: float) -> Image.Image:
    width, height = round(2 * camera[0, 2] + 1), round(2 * camera[1, 2] + 1)
    right, down = np.meshgrid(
        (np.arange(width) - camera[0, 2]) / camera[0, 0],
        (np.arange(height) - camera[1, 2]) / camera[1, 1],
    )
    depth_m = np.full(right.shape, HEIGHT_M)
    for _ in range(6):
        depth_m = HEIGHT_M - relief * ground_m(x_m + right * depth_m, y_m - down * depth_m)
    return Image.fromarray(np.round(1000 * depth_m).astype(np.uint16))


def write_terrain(
    folder: Path, area_m2: float, *, width: int = 640, color: bool = False, cliff: bool = False
) -> int:
    """Returns the count of frames. A cliff is flat and faces x, the hardest case for the mesher."""
    folder.mkdir(parents=True)
    focal = 525 * width / 640
    camera = np.array([[focal, 0, width / 2 - 0.5], [0, focal, width * 3 / 8 - 0.5], [0, 0, 1]])
    np.savetxt(folder / "camera-intrinsics.txt", camera)
    columns = max(round(math.sqrt(area_m2) / STEP_X_M), 1)
    rows = max(round(area_m2 / (columns * STEP_X_M) / STEP_Y_M), 1)
    first_of: dict[tuple[int, int], int] = {}
    for frame in range(columns * rows):
        column, row = divmod(frame, rows)
        row = rows - 1 - row if column % 2 else row
        x_m, y_m = column * STEP_X_M, row * STEP_Y_M
        pose = np.eye(4)
        pose[:3] = (CLIFF_FROM_GROUND if cliff else np.eye(3)) @ np.c_[DOWN, [x_m, y_m, HEIGHT_M]]
        np.savetxt(folder / f"frame-{frame:06}.pose.txt", pose)

        first = first_of.setdefault((column % PERIOD_X, row % PERIOD_Y), frame)
        if first == frame:
            depth = depth_mm(x_m, y_m, camera, 0 if cliff else 1)
            depth.save(folder / f"frame-{frame:06}.depth.png")
            if color:
                shades = np.asarray(depth)[..., None] // np.array([1, 3, 7]) % 256
                Image.fromarray(shades.astype(np.uint8)).save(
                    folder / f"frame-{frame:06}.color.jpg"
                )
        for kind in ("depth.png", "color.jpg") if color else ("depth.png",):
            if first != frame:
                link = folder / f"frame-{frame:06}.{kind}"
                link.hardlink_to(folder / f"frame-{first:06}.{kind}")
    return columns * rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("area", type=float, help="in square metres")
    arguments = parser.parse_args()
    print(write_terrain(arguments.folder, arguments.area), "frames")


if __name__ == "__main__":
    main()
