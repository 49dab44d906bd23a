import json
import os
import subprocess
import sys

import numpy as np
import pytest
import tsdf_fuse
from PIL import Image
from scenes import CAMERA, HERE, POSE, ROOM, ROOT, plane, slope, wall
from tsdf_fuse import InputError, State, Volume


def walled(**keywords):
    volume = Volume(0.02, free_space=True, **keywords)
    volume.integrate_depth(wall(), CAMERA, HERE)
    return volume


def command(*words):
    words = [os.environ["TSDF_PROGRAM"], *map(str, words), "--json"]
    return json.loads(subprocess.run(words, check=True, capture_output=True).stdout)


def test_clearance_has_the_points_shape_and_tells_the_three_states_apart():
    found = walled().clearance([[[0, 0, 0.4], [0, 0, 1.03], [0, 0, 1.5]]], max_distance=1)
    assert found.state.tolist() == [[State.FREE, State.OCCUPIED, State.UNKNOWN]]
    np.testing.assert_allclose(found.distance, [[0.6, -0.03, 0.48]], atol=0.002)
    np.testing.assert_allclose(found.gradient[0, 0], [0, 0, -1], atol=0.02)
    assert walled().clearance([0, 0, 0.4], unknown_is_obstacle=True).distance < 0.2
    assert walled().clearance(np.zeros((0, 3))).state.shape == (0,)


def test_a_clouds_points_past_the_range_clear_what_is_within_it():
    volume = Volume(0.02, free_space=True)
    with pytest.warns(tsdf_fuse.FusionWarning):
        volume.integrate_points(plane()[0], HERE, max_depth=0.6)
    assert volume.clearance([[0, 0, 0.5], [0, 0, 0.7]]).state.tolist() == [
        State.FREE,
        State.UNKNOWN,
    ]
    volume.remove_points(plane()[0], HERE, max_depth=0.6)
    assert volume.bounds is None


def test_patches_follow_the_mesh_through_every_kind_of_forgetting():
    volume, patches = walled(), {}
    depth, color = slope()
    for change in (
        lambda: volume.integrate_depth(depth, CAMERA, POSE, color=color),
        lambda: volume.limit_weight(1),
        lambda: volume.crop([-np.inf, 0, -np.inf, np.inf, np.inf, np.inf]),
        lambda: volume.erase([[0, 0, 0], [0.3, 1, 2]]),
        lambda: volume.fade(0),
    ):
        change()
        updates = volume.mesh_updates()
        patches = {k: p for k, p in patches.items() if k not in updates.vanished} | updates.changed
        mesh = volume.mesh(min_component=1) if patches else volume.mesh()
        ours = sorted(t.tobytes() for p in patches.values() for t in p.vertices[p.triangles])
        assert ours == sorted(t.tobytes() for t in mesh.vertices[mesh.triangles])
    assert not patches
    assert volume.frame_count == 2


def test_a_ray_cast_gives_normals_where_it_hits():
    image = walled().ray_cast((20, 20, 31.5, 23.5), HERE, width=64, height=48)
    np.testing.assert_allclose(image.normals[24, 32], [0, 0, -1], atol=0.01)
    assert ((image.normals != 0).any(-1) == (image.depth > 0)).all()


def test_the_grid_and_the_map_are_the_commands(tmp_path):
    volume = tsdf_fuse.fuse(ROOM, voxel=0.08, free_space=True)
    volume.save(tmp_path / "a.tsdf")
    assert Volume.load(tmp_path / "a.tsdf").free_space
    command("export", tmp_path / "a.tsdf", "--distance-field", "-o", tmp_path / "a.npz")
    np.testing.assert_array_equal(
        np.load(tmp_path / "a.npz")["distance"], volume.clearance_grid().distance
    )
    command("export", tmp_path / "a.tsdf", "--heights", "0.2,1", "-o", tmp_path / "a.pgm")
    above = volume.occupancy_map(heights=(0.2, 1))
    above.save(tmp_path / "b.yaml")
    assert (tmp_path / "a.pgm").read_bytes() == (tmp_path / "b.pgm").read_bytes()
    assert (
        (np.asarray(Image.open(tmp_path / "b.pgm")) == 0) == (above.state.T[::-1] == State.OCCUPIED)
    ).all()


def test_the_map_has_its_ground_its_frame_and_its_distances():
    volume = tsdf_fuse.fuse(ROOM, voxel=0.08, free_space=True)
    above = volume.occupancy_map()
    is_free = above.state == State.FREE
    assert is_free.sum() * above.resolution**2 > 5
    assert np.median(np.abs(above.ground[is_free])) < 0.01
    np.testing.assert_array_equal(above.map_from_world, np.eye(4))
    np.testing.assert_array_equal(above.distances() > 0, is_free)
    to_occupied = above.distances(max_distance=0.3, unknown_is_obstacle=False)
    np.testing.assert_array_equal(to_occupied < 0, above.state == State.OCCUPIED)
    assert to_occupied.max() == np.float32(0.3)

    np.testing.assert_array_equal(volume.occupancy_map(up="z").state, above.state)
    tilted = volume.occupancy_map(up=(0, 0.1, 1), max_step=0.2, bounds=(0, -9, -9, 9, 9, 9))
    np.testing.assert_allclose(tilted.map_from_world[2, :3], [0, 0.0995, 0.995], atol=1e-3)
    assert tilted.origin[0] > -0.5


def test_bad_arguments_name_their_keywords():
    with pytest.raises(InputError, match="max_distance"):
        walled().clearance([0, 0, 0], max_distance=100)
    with pytest.raises(InputError, match="free_space"):
        Volume().clearance([0, 0, 0], unknown_is_obstacle=True)
    with pytest.raises(InputError, match="box"):
        walled().crop(None)
    with pytest.raises(InputError, match="heights"):
        walled().occupancy_map(heights=1)
    with pytest.raises(InputError, match=r"no ground.*`up`"):
        walled().occupancy_map()


def test_the_examples_robot_arrives_and_touches_nothing(tmp_path):
    command("demo", tmp_path, "--views", "60", "--width", "200", "--voxel", "0.03")
    script = ROOT / "examples/robot/cross_room.py"
    subprocess.run([sys.executable, script, tmp_path / "room.tsdf", tmp_path / "a.png"], check=True)
    assert Image.open(tmp_path / "a.png").width > 1000


def test_a_lidar_sees_a_person_walk_through_space_that_was_long_free():
    sideways, upward = np.meshgrid(np.arange(-0.5, 0.5, 0.004), np.arange(-0.25, 0.25, 0.017))
    rays = np.stack([np.ones_like(upward), sideways, upward], -1).reshape(-1, 3)
    volume, seen = Volume(0.1, free_space=True), 0
    for y in np.arange(-4, 1.5, 0.1):
        hits = (abs(4 * rays[:, 1] - y) < 0.25) & (abs(4 * rays[:, 2]) < 0.9)
        volume.integrate_points(rays * np.where(hits, 4, 8)[:, None], HERE, max_depth=10)
        volume.limit_weight(4)
        seen += volume.clearance([4, y, 0]).distance < 0.5
    assert seen >= 30
    assert volume.clearance([4, 0, 0]).distance > 1


def test_gentle_fading_follows_its_factor():
    volume = walled()
    before = volume.query([0, 0, 1]).weight
    for _ in range(700):
        volume.fade(0.999)
    assert volume.query([0, 0, 1]).weight / before == pytest.approx(0.5, abs=0.06)
