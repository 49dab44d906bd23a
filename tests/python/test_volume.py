import copy
import inspect
import math
import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from scenes import CAMERA, HERE, POSE, ROOM, command, digests, plane, room, slope, wall
from tsdf_fuse import Error, FusionWarning, InputError, ResourceError, Volume


@pytest.fixture
def volume():
    volume = Volume(0.02)
    volume.integrate_depth(wall(), CAMERA, HERE)
    return volume


def test_wall_is_one_sheet_that_faces_the_camera(volume):
    mesh = volume.mesh()
    assert np.abs(mesh.vertices[:, 2] - 1).max() < 0.001
    assert np.median(mesh.normals[:, 2]) < -0.99
    a, b, c = mesh.vertices[mesh.triangles].transpose(1, 0, 2)
    assert (np.cross(b - a, c - a)[:, 2] < 0).all()
    assert mesh.colors is None
    assert len(volume.mesh(min_weight=3).triangles) == 0


def test_pose_is_world_from_camera():
    volume = Volume(0.02)
    volume.integrate_depth(wall(), CAMERA, POSE)
    in_camera = (volume.mesh().vertices - POSE[:3, 3]) @ POSE[:3, :3]
    assert np.abs(in_camera[:, 2] - 1).max() < 0.001


def test_points_give_their_plane_and_colour():
    volume = Volume(0.02)
    points = plane()[0]
    volume.integrate_points(points, POSE, color=np.tile([200, 100, 50], (len(points), 1)))
    mesh = volume.mesh()
    assert np.abs((mesh.vertices - POSE[:3, 3]) @ POSE[:3, 2] - 1).max() < 0.002
    assert (mesh.colors == [200, 100, 50]).all()


def test_given_normals_are_used():
    points, normals, _ = plane()
    level, tilted = Volume(0.02), Volume(0.02)
    level.integrate_points(points, HERE, normals=normals)
    tilted.integrate_points(points, HERE, normals=normals + np.float32([0.3, 0, 0]))
    assert level.digest() != tilted.digest()


@pytest.mark.parametrize("limits", [{"min_depth": 1.5}, {"max_depth": 0.9}])
def test_range_leaves_readings_out(limits):
    volume = Volume(0.02)
    with pytest.warns(FusionWarning, match="`min_depth` and `max_depth`"):
        volume.integrate_depth(wall(), CAMERA, HERE, **limits)
    with pytest.warns(FusionWarning, match="`min_depth` and `max_depth`"):
        volume.integrate_points(plane()[0], HERE, **limits)
    assert volume.digest() == Volume(0.02).digest()


@pytest.mark.parametrize(
    ("depth", "keywords", "words"),
    [
        (np.float32(wall()), {"max_depth": 4}, "pass `depth_scale` 1000"),
        (wall(), {"depth_scale": 0.001, "max_depth": 4}, "not 0.001"),
    ],
)
def test_depths_in_the_wrong_units_get_a_warning(depth, keywords, words):
    with pytest.warns(FusionWarning, match=f"image 1 of the stack.*{words}") as caught:
        Volume(0.01).integrate_depth([0 * depth, depth], CAMERA, [HERE, HERE], **keywords)
    assert [warning.filename for warning in caught] == [__file__]


def test_points_in_the_world_get_a_warning():
    with pytest.warns(FusionWarning, match="sensor's frame"):
        Volume(0.1).integrate_points(plane()[0] + [500_000, 5_000_000, 0], HERE, max_depth=50)


@pytest.mark.filterwarnings("error")
def test_no_reading_or_one_in_range_is_no_cause_for_a_warning():
    volume = Volume(0.02)
    wide = np.full((48, 100), 9000, np.uint16)
    wide[47, 63] = 1000
    volume.integrate_depth(wide[:, :64], CAMERA, HERE, max_depth=4)
    volume.integrate_depth(np.full((48, 64), np.nan), CAMERA, HERE, max_depth=4)
    volume.integrate_points(np.float32([[0, 0, 9, 0], [0, 0, 1, 0]])[:, :3], HERE, max_depth=4)
    volume.integrate_points(np.zeros((5, 3)), HERE, max_depth=4)
    assert volume.frame_count == 4


def test_none_and_infinity_are_the_same_max_depth():
    volume = Volume(0.02)
    volume.integrate_depth(wall(), CAMERA, HERE, max_depth=None)
    volume.integrate_points(plane()[0], HERE, max_depth=None)
    volume.remove_depth(wall(), CAMERA, HERE, max_depth=math.inf)
    volume.remove_points(plane()[0], HERE, max_depth=math.inf)
    assert volume.frame_count == 0


def test_the_source_can_be_shown():
    assert "def integrate_depth" in inspect.getsource(Volume)


def test_arrays_give_the_digests_of_the_command(tmp_path):
    depth, camera, poses, color = room()
    report = command(
        *(ROOM, "--voxel", 0.05, "--truncation", 0.15),
        *("--min-depth", 0.5, "--max-depth", 3, "--volume", tmp_path / "room.tsdf"),
    )
    stacked, singly = (Volume(0.05, truncation=0.15) for _ in range(2))
    reading = {"min_depth": 0.5, "max_depth": 3, "noise": report["datasets"][0]["noise"]}
    stacked.integrate_depth(depth, camera, poses, color=color, **reading)
    for i in reversed(range(len(depth))):
        singly.integrate_depth(depth[i], camera, poses[i], color=color[i], **reading)
    assert digests(stacked) == digests(singly) == (report["digest"], report["color_digest"])
    assert stacked.frame_count == 8


def test_removing_takes_back_exactly(volume):
    before = volume.digest()
    depth, color = slope()
    points, normals, point_color = plane()
    volume.integrate_depth([depth, depth], CAMERA, [POSE, HERE], color=[color, color])
    volume.integrate_points(points, POSE, normals=normals, color=point_color)
    assert volume.digest() != before
    volume.remove_depth([depth, depth], CAMERA, [HERE, POSE], color=[color, color])
    volume.remove_points(points, POSE, normals=normals, color=point_color)
    assert (volume.digest(), volume.frame_count) == (before, 1)


def test_a_stack_with_one_bad_frame_changes_nothing(volume):
    before = volume.digest()
    with pytest.raises(InputError):
        volume.remove_depth([wall(), wall()], CAMERA, [HERE, POSE])
    with pytest.raises(InputError):
        volume.integrate_depth([wall(), wall()], CAMERA, [HERE, np.diag([2, 2, 2, 1])])
    assert (volume.digest(), volume.frame_count) == (before, 1)


@pytest.mark.parametrize("dtype", ["f4", "f8", ">f4", ">f8"])
def test_query_keeps_the_shape_of_its_points(volume, dtype):
    samples = volume.query(np.array([[[0, 0, 0.97], [0, 0, 1.02], [9, 9, 9]]] * 2, dtype))
    np.testing.assert_allclose(samples.distance, [[0.03, -0.02, np.nan]] * 2, atol=2e-4)
    np.testing.assert_allclose(samples.gradient[1], [[0, 0, -1], [0, 0, -1], [0, 0, 0]], atol=0.01)
    assert (samples.weight > 0).tolist() == [[True, True, False]] * 2


def test_query_takes_one_point_or_none(volume):
    assert volume.query([0, 0, 1]).weight.shape == ()
    assert volume.query([0, 0, 1]).distance == pytest.approx(0, abs=2e-4)
    assert volume.query(np.empty((0, 3))).gradient.shape == (0, 3)


def test_far_from_the_origin_keeps_its_precision(tmp_path):
    pose = np.eye(4)
    pose[:3, 3] = [500_000, 5_000_000, 5_000_000]
    volume = Volume(0.02)
    volume.integrate_depth(wall(), CAMERA, pose)
    assert np.abs(volume.mesh().vertices[:, 2] - 5_000_001).max() < 0.001
    assert volume.query(pose[:3, 3] + [0, 0, 0.97]).distance == pytest.approx(0.03, abs=2e-4)
    with pytest.warns(FusionWarning):
        volume.save_mesh(tmp_path / "far.stl")


def test_ray_cast_gives_back_the_frame():
    depth, color = slope()
    volume = Volume(0.01)
    volume.integrate_depth(depth, CAMERA, POSE, color=color)
    image = volume.ray_cast(CAMERA, POSE, width=64, height=48)
    inner = np.s_[3:-3, 3:-3]
    np.testing.assert_allclose(image.depth[inner], depth[inner] / 1000, atol=0.005)
    np.testing.assert_allclose(image.colors[inner], color[inner].astype(int), atol=4)
    assert not volume.ray_cast(CAMERA, POSE, width=64, height=48, min_weight=2).depth.any()


def test_results_outlive_the_volume():
    volume = Volume(0.02)
    volume.integrate_depth(wall(), CAMERA, HERE)
    vertices = volume.mesh().vertices
    expected = vertices.copy()
    volume.clear()
    assert (volume.frame_count, volume.mesh().vertices.shape) == (0, (0, 3))
    del volume
    assert np.array_equal(vertices, expected)


def test_a_saved_volume_comes_back_with_its_settings_and_frames(tmp_path):
    volume = Volume(0.02, truncation=0.06, weighting="sensor", cloud_method="ray", backend="cpu")
    volume.integrate_depth(wall(), CAMERA, HERE)
    volume.integrate_points(plane()[0], POSE)
    path = tmp_path / "größe.tsdf"
    volume.save(path)
    loaded = Volume.load(str(path), backend="cpu")
    assert loaded.digest() == volume.digest() == command("info", path)["digest"]
    assert (loaded.voxel, loaded.truncation, loaded.backend) == (0.02, 0.06, "cpu")
    assert (loaded.weighting, loaded.cloud_method) == ("sensor", "ray")
    loaded.remove_depth(wall(), CAMERA, HERE)
    assert loaded.frame_count == 1


@pytest.mark.parametrize("kind", ["ply", "vtp"])
def test_the_saved_mesh_is_that_of_the_command(volume, tmp_path, kind):
    if kind == "vtp" and not Path(inspect.getfile(Volume)).with_name("tsdf_vtk.module").exists():
        pytest.skip("built without VTK")
    volume.save(tmp_path / "wall.tsdf")
    volume.save_mesh(tmp_path / f"ours.{kind}")
    command("mesh", tmp_path / "wall.tsdf", "-o", tmp_path / f"theirs.{kind}")
    assert (tmp_path / f"ours.{kind}").read_bytes() == (tmp_path / f"theirs.{kind}").read_bytes()


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda _: Volume(-1), "voxel"),
        (lambda _: Volume(truncation=0), "truncation"),
        (lambda _: Volume(backend="gpu"), "auto, cpu, cuda"),
        (lambda _: Volume.load("missing.tsdf"), "missing.tsdf"),
        (lambda _: Volume.load(os.fsdecode(b"missing\xff.tsdf")), "missing"),
        (lambda _: Volume.load(__file__), "test_volume.py"),
        (lambda v: v.save("wall.tsdf\0.tsdf"), "null"),
        (lambda v: v.save("wall.ply"), "End it in .tsdf"),
        (lambda v: v.save_mesh("wall.xyz"), "ply"),
        (lambda v: v.save_mesh("wall.ply", min_weight=3), "weight"),
        (lambda v: v.mesh(min_weight=float("nan")), "weight"),
        (lambda v: v.query(np.zeros((3, 5))), r"\(3, 5\)"),
        (lambda v: v.ray_cast(CAMERA, HERE, width=0, height=4), "width"),
        (lambda v: v.ray_cast(CAMERA, HERE, width=10**6, height=10**6), "1000000"),
    ],
)
def test_bad_arguments_are_named(volume, call, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=words):
        call(volume)
    assert not list(tmp_path.iterdir())


def test_errors_are_built_in_ones_too_and_cross_processes():
    assert issubclass(InputError, Error) and issubclass(InputError, ValueError)
    assert issubclass(ResourceError, Error) and issubclass(ResourceError, RuntimeError)
    assert type(pickle.loads(pickle.dumps(InputError("why")))) is InputError


def test_cuda_without_a_gpu_is_an_error():
    if Volume().backend == "cuda":
        pytest.skip("there is a GPU")
    with pytest.raises(ResourceError):
        Volume(backend="cuda")


def test_a_volume_is_not_copied_by_halves(volume):
    with pytest.raises(TypeError, match="save"):
        copy.copy(volume)


def test_memory_is_flat_over_rounds_of_fuse_mesh_clear():
    statm = Path("/proc/self/statm")
    if not statm.exists():
        pytest.skip("needs Linux")
    volume = Volume(0.02)
    resident = []
    for _ in range(500):
        depth, color = slope()
        volume.integrate_depth(depth.astype(float), CAMERA, POSE, color=color, depth_scale=1000)
        volume.query(volume.mesh().vertices)
        volume.clear()
        resident.append(int(statm.read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE"))
    # Keeping even the smallest of these arrays would add 3.6 MB.
    assert min(resident[-50:]) - max(resident[50:100]) < 2e6


def test_edges_are_dropped_and_such_a_frame_is_removed_the_same_way():
    depth = np.full((48, 64), 2000, np.uint16)
    depth[10:30, 20:40] = 1000
    cleared = depth.copy()
    cleared[9:31, 19:41] = 0
    cleared[11:29, 21:39] = 1000
    view = ((50, 50, 31.5, 23.5), np.eye(4))
    volume, expected = Volume(voxel=0.02), Volume(voxel=0.02)
    volume.integrate_depth(depth, *view, drop_edges=True)
    expected.integrate_depth(cleared, *view)
    assert volume.digest() == expected.digest()
    volume.remove_depth(depth, *view, drop_edges=True)
    assert volume.frame_count == 0


def test_confidence_weighs_each_reading():
    view = ((50, 50, 31.5, 23.5), np.eye(4))
    depth = np.full((48, 64), 1000, np.uint16)
    shares = np.tile(np.where(np.arange(64) < 32, 0.25, 0), (48, 1))
    volume = Volume(voxel=0.02, weighting="constant")
    volume.integrate_depth(depth, *view, confidence=shares)
    assert volume.query([[-0.2, 0, 1], [0.2, 0, 1]]).weight.tolist() == [0.25, 0]
    with pytest.raises(InputError, match="confidence: its shape"):
        volume.integrate_depth(depth, *view, confidence=shares[1:])
    volume.remove_depth(depth, *view, confidence=shares)
    assert volume.frame_count == 0


def test_a_region_limits_the_surface_and_is_saved(tmp_path):
    box = (0, -0.1, 0, 0.3, 0.1, 2)
    volume = Volume(voxel=0.02, weighting="constant", region=box)
    volume.integrate_depth(np.ones((48, 64)), (50, 50, 31.5, 23.5), np.eye(4))
    assert np.ptp(volume.mesh().vertices, axis=0) == pytest.approx((0.28, 0.18, 0), abs=1e-3)
    volume.save(tmp_path / "a.tsdf")
    loaded = Volume.load(tmp_path / "a.tsdf")
    assert (loaded.region, loaded.weighting) == (box, "constant")
    assert Volume().region is None
