"""Drives down an endless corridor with a sliding window, and prints time and memory as it goes.

python bench/driving.py [FRAMES [cpu]]
"""

import resource
import sys
import time

import numpy as np
import tsdf_fuse

STEP_M, WINDOW_M = 0.5, 6.0
CAMERA = (60.0, 60.0, 39.5, 29.5)


def main(frames: int, backend: tsdf_fuse.Backend) -> None:
    rows, columns = np.indices((60, 80))
    slopes = np.maximum(abs(columns - CAMERA[2]) / CAMERA[0], abs(rows - CAMERA[3]) / CAMERA[1])
    depth = (1 / slopes).astype(np.float32)
    volume = tsdf_fuse.Volume(0.1, free_space=True, backend=backend)
    pose, patches = np.eye(4), set[tuple[int, int, int]]()
    start = time.perf_counter()
    for frame in range(1, frames + 1):
        pose[2, 3] = frame * STEP_M
        volume.integrate_depth(depth, CAMERA, pose, max_depth=5)
        volume.crop([pose[:3, 3] - WINDOW_M, pose[:3, 3] + WINDOW_M])
        volume.clearance(pose[:3, 3], max_distance=1.5)
        volume.ray_cast(CAMERA, pose, width=1, height=1)
        updates = volume.mesh_updates()
        patches = patches - set(updates.vanished) | set(updates.changed)
        if frame % (frames // 10) == 0:
            ms = 1000 * (time.perf_counter() - start) / (frames // 10)
            peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
            print(f"{frame:7} frames: {ms:.2f} ms each, {peak_mb:.0f} MB, {len(patches)} patches")
            start = time.perf_counter()


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000, "cpu" if "cpu" in sys.argv else "auto")
