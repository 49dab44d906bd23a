"""The sample room as a recording, whole or in parts."""

import numpy as np
from bags import MOUNT, Bag, write_camera_run
from scenes import ROOM, assert_same_surface, command, room
from tsdf_fuse import fuse

VOXEL = 0.06
DEPTHS, MATRIX, POSES, COLORS = room()
DEPTHS = DEPTHS.astype(np.uint16)
BODIES = POSES @ np.linalg.inv(MOUNT)
# A recording may part the frames among sensors, and each would have a noise of its own.
NOISE = 0.002
TIMES = np.arange(len(POSES)) / 10


def shift(x, y=0, z=0):
    return np.array([[1, 0, 0, x], [0, 1, 0, y], [0, 0, 1, z], [0, 0, 0, 1.0]])


def assert_is_room(path, no_color=True, expected=None, **keywords):
    assert_same_surface(
        fuse(path, voxel=VOXEL, noise=NOISE, no_color=no_color, **keywords),
        fuse(ROOM, voxel=VOXEL, noise=NOISE, no_color=no_color, **(expected or {})),
    )


def room_bag(folder, kind="mcap", **keywords):
    with Bag(folder, kind, **keywords) as bag:
        write_camera_run(bag, DEPTHS, MATRIX, POSES, COLORS)
    return bag.path


def add_depth(bag, name="/depth", frame="camera", frames=np.s_[:]):
    bag.camera(f"{name}/camera_info", frame, MATRIX, DEPTHS[0].shape)
    for time_s, depth in zip(TIMES[frames], DEPTHS[frames], strict=True):
        bag.image(f"{name}/image", time_s, frame, depth, "16UC1")


def add_tf(bag, parent="map", child="camera", poses=POSES, **keywords):
    for time_s, pose in zip(TIMES, poses, strict=True):
        bag.tf(time_s, parent, child, pose, **keywords)


def notes_of(path, *words):
    return "\n".join(command("info", path, *words)["datasets"][0]["notes"])
