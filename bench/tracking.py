"""Times tracking beside a peer, in CPU time a frame, with the frames already in memory.

A folder in the 7-Scenes layout is tracked and fused at 1 cm, beside Open3D's dense SLAM. A KITTI
sequence is tracked beside KISS-ICP. It needs the Python package open3d or kiss-icp.
"""

import argparse
import json
import subprocess
import time
from pathlib import Path

import numpy as np

VOXEL_M = 0.01
MAX_DEPTH_M = 4.0


def ours(bench: Path, dataset: Path, frames: int, figure: str) -> float:
    command = [str(bench), str(dataset), "--track", "--no-color", "--backend", "cpu", "--json"]
    # With one thread, no idle thread's spinning counts as work.
    command += ["--threads", "1", "--frames", f":{frames}", "--repeats", "3"]
    report = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    return float(report[figure])


def open3d_ms(dataset: Path, frames: int) -> float:
    import open3d

    slam, device = open3d.t.pipelines.slam, open3d.core.Device("CPU:0")
    files = sorted(dataset.glob("*.depth.png"))[:frames]
    depths = [open3d.t.io.read_image(str(file)) for file in files]
    size = depths[0].rows, depths[0].columns
    camera = open3d.core.Tensor(np.loadtxt(dataset / "camera-intrinsics.txt"))
    seen, predicted = slam.Frame(*size, camera, device), slam.Frame(*size, camera, device)
    seen.set_data_from_image("color", open3d.t.geometry.Image(np.zeros((*size, 3), np.uint8)))
    pose = open3d.core.Tensor(np.eye(4))
    model = slam.Model(VOXEL_M, 16, 20000, pose, device)
    start = time.process_time()
    for number, depth in enumerate(depths):
        seen.set_data_from_image("depth", depth)
        if number > 0:
            found = model.track_frame_to_model(seen, predicted, 1000, MAX_DEPTH_M)
            pose = pose @ found.transformation
        model.update_frame_pose(number, pose)
        model.integrate(seen, 1000, MAX_DEPTH_M)
        model.synthesize_model_frame(predicted, 1000, 0.1, MAX_DEPTH_M, enable_color=False)
    return 1000 * (time.process_time() - start) / len(depths)


def kiss_icp_ms(dataset: Path, frames: int) -> float:
    from kiss_icp.config import load_config
    from kiss_icp.kiss_icp import KissICP

    config = load_config(None)
    config.data.deskew = False
    config.registration.max_num_threads = 1
    files = sorted((dataset / "velodyne").glob("*.bin"))[:frames]
    scans = [np.fromfile(file, np.float32).reshape(-1, 4)[:, :3].astype(float) for file in files]
    odometry = KissICP(config)
    start = time.process_time()
    for scan in scans:
        odometry.register_frame(scan, np.empty(0))
    return 1000 * (time.process_time() - start) / len(scans)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--bench", type=Path, default=Path("build/release/tsdf_bench"))
    parser.add_argument("--frames", type=int, default=101, help="use only the first so many")
    args = parser.parse_args()
    if (args.dataset / "velodyne").is_dir():
        peer, time_peer, figure = "KISS-ICP", kiss_icp_ms, "track_ms_per_frame"
    else:
        peer, time_peer, figure = "Open3D", open3d_ms, "track_and_fuse_ms_per_frame"
    own_ms = ours(args.bench, args.dataset, args.frames, figure)
    peer_ms = time_peer(args.dataset, args.frames)
    print(f"tsdf_fuse {own_ms:.1f} ms, {peer} {peer_ms:.1f} ms: {peer_ms / own_ms:.1f} times")


if __name__ == "__main__":
    main()
