"""Which transforms place a recording's sensor."""

from itertools import pairwise

import numpy as np
import pytest
from bag_scenes import BODIES, COLORS, add_depth, add_tf, assert_is_room, notes_of, shift
from bags import MOUNT, Bag
from scenes import command, plane, real_data
from tsdf_fuse import FusionWarning, InputError, fuse

pytestmark = pytest.mark.filterwarnings("error")
FLOOR = np.rec.fromarrays(plane()[0].T, names="x,y,z")


def add_robot(bag, space, offset_m=0):
    bag.tf(0, "base_link", "camera", shift(offset_m) @ MOUNT, f"{space}/tf_static")
    add_tf(bag, "odom", "base_link", shift(offset_m) @ BODIES, topic=f"{space}/tf")


@pytest.mark.parametrize(("own", "other"), [("/a", "/b"), ("/a", ""), ("", "/b"), ("/a", "/a2")])
def test_a_sensor_takes_only_its_own_robots_topics(own, other, tmp_path):
    with Bag(tmp_path) as bag:
        add_robot(bag, own)
        add_robot(bag, other, 3)
        add_depth(bag, f"{own}/depth")
        if other:
            bag.image(f"{other}/rgb", 0, "camera", COLORS[0][..., :3], "rgb8")
    assert_is_room(bag.path)
    notes = notes_of(bag.path)
    assert f"from {own}/tf_static, {own}/tf" in notes
    assert f" {other}/tf," in notes.split("passed over:")[1]
    assert "colour" not in notes
    assert {edge["topic"] for edge in command("info", bag.path)["tf"]} == {
        f"{own}/tf",
        f"{other}/tf",
    }


def test_another_topic_of_transforms_counts_only_if_it_is_named(tmp_path):
    with Bag(tmp_path) as bag:
        add_depth(bag)
        bag.mount("base_link", "camera", MOUNT)
        bag.tf(0, "base_link", "wheel", shift(1))
        add_tf(bag, "map", "base_link", BODIES, topic="/truth")
    with pytest.raises(InputError, match="`pose_topic` /truth"):
        fuse(bag.path)
    assert_is_room(bag.path, pose_topic="/truth")


def test_two_robots_share_a_world_only_if_that_is_said(tmp_path):
    with Bag(tmp_path) as bag:
        for first, space in enumerate(("/a", "/b")):
            add_robot(bag, space)
            add_depth(bag, f"{space}/depth", frames=slice(first, None, 2))
    topics = "/a/depth/image,/b/depth/image"
    with pytest.raises(InputError, match=r"their own tf.*`world_frame` odom"):
        fuse(bag.path, topic=topics)
    assert_is_room(bag.path, topic=topics, world_frame="odom")


def test_transforms_that_tf2_drops_are_passed_over_and_said(tmp_path):
    with Bag(tmp_path) as bag:
        add_depth(bag)
        add_tf(bag)
        bag.tf(0, "", "camera", shift(1))
        bag.tf(0, "map", "", shift(1))
        bag.tf(0, "map", "camera", shift(np.nan))
        bag.mount("tripod", "camera", shift(2))
    assert_is_room(bag.path)
    notes = notes_of(bag.path)
    assert "on /tf: 2 transforms without a parent and a child" in notes
    assert "on /tf: 1 transform without a valid pose" in notes
    assert "on /tf_static: 1 frame that another topic places too" in notes


def test_a_static_child_has_the_parent_that_was_sent_last(tmp_path):
    with Bag(tmp_path) as bag:
        add_depth(bag)
        add_tf(bag, child="base_link", poses=BODIES)
        bag.mount("arm", "camera", shift(1))
        bag.mount("base_link", "camera", MOUNT)
    with pytest.warns(FusionWarning, match="changes a mount of camera"):
        assert_is_room(bag.path)


@pytest.mark.parametrize("depth", [1000, 1001, 20_000])
def test_a_chain_may_be_as_deep_as_in_tf2(depth, tmp_path):
    with Bag(tmp_path) as bag:
        add_depth(bag)
        add_tf(bag, child="1")
        names = [*map(str, range(1, depth)), "camera"]
        edges = [
            {
                "header": {"frame_id": parent},
                "child_frame_id": child,
                "transform": {"rotation": {"w": 1}},
            }
            for parent, child in pairwise(names)
        ]
        bag.add("/tf_static", "tf2_msgs/TFMessage", 0, transforms=edges)
    assert len(command("info", bag.path)["tf"]) == depth
    if depth == 1000:
        assert_is_room(bag.path)
    else:
        with pytest.raises(InputError, match="more than 1,000 frames above camera"):
            fuse(bag.path)


def write_registered_floor(folder, world="odom", body="base_link", has_odometry=False):
    """A floor at z = 1, seen from above, in a frame that lies 0.5 m up in the map."""
    with Bag(folder) as bag:
        for time_s in (0, 1):
            bag.tf(time_s, "map", world, shift(0.001 * time_s, 0, 0.5))
        for time_s in (0, 0.1, 0.2):
            if has_odometry:
                bag.pose("/odometry", time_s, world, shift(time_s, 0, 2), body)
            else:
                bag.tf(time_s, world, body, shift(time_s, 0, 2))
            bag.cloud("/registered", time_s, world, FLOOR)
    return bag.path


def assert_faces_up(path, height_m, **keywords):
    mesh = fuse(path, voxel=0.02, **keywords).mesh()
    assert (mesh.normals[:, 2] > 0.9).all()
    np.testing.assert_allclose(mesh.vertices[:, 2], height_m, atol=0.002)


@pytest.mark.parametrize(
    "names",
    [("odom", "base_link"), ("odom", "body"), ("start", "base_link"), ("start", "body", True)],
)
def test_clouds_in_a_world_that_is_corrected_are_seen_from_the_robot(names, tmp_path):
    path = write_registered_floor(tmp_path, *names)
    assert_faces_up(path, 1.5)
    assert_faces_up(path, 1, world_frame=names[0])


def test_clouds_in_a_frame_that_may_be_a_world_get_advice_that_works(tmp_path):
    path = write_registered_floor(tmp_path, "start", "body")
    with pytest.raises(InputError, match=r"`cloud_frame` world `body_frame` body.* sensor"):
        fuse(path)
    assert_faces_up(path, 1, cloud_frame="world", body_frame="body")
    assert_faces_up(path, 1.5, cloud_frame="world", body_frame="body", world_frame="map")


def test_clouds_in_the_world_are_seen_from_the_lidar_on_the_body(tmp_path):
    with Bag(tmp_path) as bag:
        bag.mount("base_link", "lidar_link", shift(0, 0, 2))
        for time_s in (0, 0.1):
            bag.tf(time_s, "odom", "base_link", shift(time_s))
            bag.cloud("/registered", time_s, "odom", FLOOR)
    assert_faces_up(bag.path, 1)


@pytest.mark.parametrize(("frame", "below"), [("lidar", "base_link"), ("base_link", "wheel")])
def test_clouds_in_a_frame_that_travels_are_the_sensors_own(frame, below, tmp_path):
    with Bag(tmp_path) as bag:
        for time_s in (0, 0.1):
            bag.tf(time_s, "odom", frame, shift(time_s))
            bag.tf(time_s, frame, below, shift(time_s * (below == "wheel"), 0, 2))
            bag.cloud("/points", time_s, frame, FLOOR)
    assert (fuse(bag.path, voxel=0.02).mesh().normals[:, 2] < -0.9).all()


def test_the_shared_samples():
    wall = fuse(real_data("cases/two-robots")).mesh().vertices
    np.testing.assert_allclose(wall[:, 0], 2, atol=0.005)
    room = fuse(real_data("cases/cloud-in-odom")).mesh()
    inwards = room.vertices.mean(0) - room.vertices
    assert ((room.normals * inwards).sum(1) > 0).mean() > 0.999
    assert len(fuse(real_data("cases/livox"), deskew=True).mesh().vertices) > 1000
