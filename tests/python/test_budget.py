"""A volume that does not fit in memory."""

import numpy as np
import pytest
from scenes import ROOM
from tsdf_fuse import InputError, Volume, fuse

WALL = np.full((48, 64), 1000, np.uint16), (50, 50, 31.5, 23.5)


def walls(volume):
    poses = np.tile(np.eye(4), (60, 1, 1))
    poses[:, 0, 3] = np.arange(60)
    for pose in poses:
        volume.integrate_depth(*WALL, pose)
    return volume


def test_a_volume_spills_and_answers_as_if_it_had_not(tmp_path):
    whole = walls(Volume(0.005, backend="cpu"))
    volume = walls(Volume(0.005, backend="cpu", memory="64M", scratch=tmp_path))
    assert volume.spilled_bytes > whole.spilled_bytes == 0
    assert volume.digest() == whole.digest()
    points = np.random.default_rng(0).uniform((0, -0.4, 0.99), (59, 0.4, 1.01), (1000, 3))
    np.testing.assert_array_equal(volume.query(points).distance, whole.query(points).distance)
    views = [one.ray_cast(WALL[1], np.eye(4), width=64, height=48).depth for one in (volume, whole)]
    assert views[0].any()
    np.testing.assert_array_equal(*views)
    assert not any(tmp_path.iterdir())

    volume.save(tmp_path / "a.tsdf")
    loaded = Volume.load(tmp_path / "a.tsdf", backend="cpu", memory=64 << 20)
    assert loaded.spilled_bytes > 0
    for each in (loaded, whole):
        each.remove_depth(*WALL, np.eye(4))
    assert loaded.digest() == whole.digest()


def test_fuse_keeps_within_a_budget(tmp_path):
    whole = fuse(ROOM, voxel=0.008, carve=True, backend="cpu")
    volume = fuse(ROOM, voxel=0.008, carve=True, backend="cpu", memory="128M", scratch=tmp_path)
    assert volume.spilled_bytes > 0
    assert (volume.digest(), volume.color_digest()) == (whole.digest(), whole.color_digest())


@pytest.mark.parametrize("make", [Volume, lambda **keywords: fuse(ROOM, **keywords)])
@pytest.mark.parametrize(
    "keywords", [{"memory": 512}, {"memory": "lots"}, {"gpu_memory": "1M"}, {"scratch": "/none"}]
)
def test_a_bad_budget_is_named(make, keywords):
    with pytest.raises(InputError, match=f"`{next(iter(keywords))}`"):
        make(**keywords)
