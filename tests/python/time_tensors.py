"""Prints the time to fuse a frame from PyTorch's tensors on a GPU, and by way of the host."""

import statistics
import time

import numpy as np
import torch
import tsdf_fuse

FRAMES = 64
CAMERA = (525, 525, 319.5, 239.5)


def microseconds_a_frame(parts, fetch):
    volume = tsdf_fuse.Volume(0.01, backend="cuda")
    seconds = []
    for _ in range(15):
        start = time.perf_counter()
        for depth, pose in parts:
            volume.integrate_depth(fetch(depth), CAMERA, pose)
        volume.query([0, 0, 0])  # Waits for the GPU.
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds) / FRAMES * 1e6, volume.digest()


def main():
    rows, columns = np.indices((480, 640))
    waves = [2 + np.sin((columns + 3 * i) / 60) * np.cos(rows / 60) / 5 for i in range(FRAMES)]
    depths = torch.from_numpy(np.float32(waves)).cuda()
    poses = np.tile(np.eye(4), (FRAMES, 1, 1))
    poses[:, 0, 3] = np.arange(FRAMES) / 100
    batchings = {"singly": list(zip(depths, poses, strict=True)), "stacked": [(depths, poses)]}
    for name, parts in batchings.items():
        direct, digest = microseconds_a_frame(parts, lambda depth: depth)
        by_host, host_digest = microseconds_a_frame(parts, lambda depth: depth.cpu().numpy())
        assert digest == host_digest
        print(f"{name}: {direct:.0f} µs from the tensor, {by_host:.0f} µs through the host")


if __name__ == "__main__":
    main()
