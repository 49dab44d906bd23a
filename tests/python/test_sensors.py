"""A lens, a colour camera and point times, against the same data in files."""

import shutil

import numpy as np
import pytest
from PIL import Image
from scenes import CAMERA, HERE, ROOM, digests, plane, room
from tsdf_fuse import Calibration, InputError, Sweep, Tracker, Volume, fuse

BESIDE = np.eye(4) + np.eye(4, k=3) / 32


# The sample was not taken with these cameras, so its views rightly disagree under them.
@pytest.mark.filterwarnings("ignore:.*the views disagree")
@pytest.mark.parametrize(
    "keywords",
    [
        {"distortion": (-0.2, 0.05, 0.001, 0)},
        {"fisheye": (0.02, 0, 0, 0), "depth_is_range": True},
        {
            "color_intrinsics": (45, 45, 29.5, 22),
            "color_distortion": (0.1, 0, 0, 0),
            "color_extrinsic": BESIDE,
        },
    ],
)
def test_a_calibration_gives_the_digests_of_files(keywords, tmp_path):
    depths, camera, poses, colors = room()
    colors = colors[:, ::2, ::2]
    mask = np.ones(depths.shape, np.uint8)
    mask[:, :20] = 0
    confidence = np.random.default_rng(1).integers(0, 256, depths.shape, np.uint8)
    folder = shutil.copytree(ROOM, tmp_path / "room")
    for name, images in (("masks", mask), ("confidence", confidence)):
        (tmp_path / name).mkdir()
        for path, image in zip(sorted(folder.glob("*.depth.png")), images, strict=True):
            Image.fromarray(image).save(tmp_path / name / path.name)
    for path, color in zip(sorted(folder.glob("*.color.png")), colors, strict=True):
        Image.fromarray(color).save(path)
    companions = {"masks": tmp_path / "masks", "confidence": tmp_path / "confidence"}
    files = fuse(
        folder, voxel=0.05, max_depth=4, full_confidence=255, noise=0.003, **companions, **keywords
    )

    live = Volume(0.05)
    arrays = {
        "color": colors,
        "mask": mask,
        "confidence": confidence,
        "max_depth": 4,
        "noise": 0.003,
    }
    live.integrate_depth(depths, camera, poses, calibration=Calibration(**keywords), **arrays)
    assert digests(live) == digests(files)
    files.remove_depth(depths, camera, poses, calibration=Calibration(**keywords), **arrays)
    assert files.frame_count == 0


def test_a_sweep_gives_the_digest_of_files(tmp_path):
    points = plane()[0]
    times = np.linspace(0, 0.1, len(points))
    rows = np.rec.fromarrays([*points.T, times])
    header = f"FIELDS x y z t\nSIZE 4 4 4 8\nTYPE F F F F\nWIDTH {len(rows)}\nHEIGHT 1\n"
    header += f"POINTS {len(rows)}\nDATA binary\n"
    (tmp_path / "50.0.pcd").write_bytes(header.encode() + rows.tobytes())
    (tmp_path / "poses.txt").write_text("50.0 0 0 0 0 0 0 1\n50.1 0.03125 0 0 0 0 0 1\n")
    keywords = {"voxel": 0.02, "min_depth": 0, "max_depth": 9}

    live = Volume(0.02)
    sweep = Sweep(point_times=times, time=50, pose_times=[50, 50.1], poses=[HERE, BESIDE])
    live.integrate_points(points, HERE, max_depth=9, sweep=sweep)
    assert live.digest() == fuse(tmp_path, deskew=True, **keywords).digest()
    assert live.digest() != fuse(tmp_path, **keywords).digest()


def test_bad_calibrations_and_sweeps_are_named():
    depth = np.ones((48, 64), np.float32)
    for calibration, words in [
        (Calibration(distortion=[0.1], fisheye=[0.1]), "Keep one"),
        (Calibration(fisheye=[0.1] * 5), "fisheye: there are 5"),
        (Calibration(distortion=[np.nan]), "finite"),
    ]:
        with pytest.raises(InputError, match=words):
            Tracker().track_depth(depth, CAMERA, calibration=calibration)
    sweep = Sweep(point_times=[0, 1], time=0, pose_times=[0, 1], poses=[HERE, HERE])
    with pytest.raises(InputError, match="point_times"):
        Volume().integrate_points(np.ones((3, 3)), HERE, sweep=sweep)
