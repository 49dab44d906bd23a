import numpy as np
import pytest
from scenes import command
from tsdf_fuse import InputError, Tracker, Volume, fuse

CAMERA = (100, 100, 63.5, 47.5)


def hills(x):
    """What a camera at (x, 0, 0) sees of a surface with bumps, 1.5 m away."""
    rows, columns = np.mgrid[:96, :128]
    depth = np.full(rows.shape, 1.5)
    for _ in range(30):
        across, down = x + depth * (columns - 63.5) / 100, depth * (rows - 47.5) / 100
        depth = 1.5 + 0.1 * np.sin(5 * across) + 0.1 * np.cos(4 * down + across)
    return depth


def test_a_tracker_follows_a_camera_and_says_when_it_is_lost():
    start = np.eye(4)
    start[2, 3] = 7
    tracker = Tracker(first_pose=start)
    for x in np.arange(5) * 0.03:
        found = tracker.track_depth(hills(x), CAMERA)
        assert not found.lost
        assert found.pose[:3, 3] == pytest.approx((x, 0, 7), abs=0.004)
    assert tracker.track_depth(np.zeros((96, 128)), CAMERA).lost


def test_a_frame_is_aligned_to_a_volume():
    volume = Volume(voxel=0.02)
    volume.integrate_depth(hills(0), CAMERA, np.eye(4))
    found = volume.align_depth(hills(0.03), CAMERA, np.eye(4))
    assert (found.lost, found.agreement > 0.9, found.overlap > 0.8) == (False, True, True)
    assert found.pose[:3, 3] == pytest.approx((0.03, 0, 0), abs=0.004)
    points = volume.mesh().vertices - (0.02, 0, 0)
    assert volume.align_points(points, np.eye(4)).pose[0, 3] == pytest.approx(0.02, abs=0.002)
    with pytest.raises(InputError, match="phases"):
        Tracker().track_points(points, phases=[0, 1])


def test_fuse_tracks_and_refines_as_the_command_does(tmp_path):
    folder = tmp_path / "depth"
    folder.mkdir()
    for number in range(5):
        np.save(folder / f"{number}.npy", hills(0.03 * number).astype(np.float32))
    saved = tmp_path / "found.txt"
    volume = fuse(folder, intrinsics=CAMERA, voxel=0.02, track=True, refine=True, save_poses=saved)
    assert np.loadtxt(saved)[:, 3] == pytest.approx(np.arange(5) * 0.03, abs=0.004)
    options = ["--intrinsics", "100,100,63.5,47.5", "--voxel", "0.02", "--track", "--refine"]
    assert volume.digest() == command(folder, *options, "--volume", tmp_path / "a.tsdf")["digest"]
