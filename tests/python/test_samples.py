"""Real files of the formats that recordings come in. docs/testing.md names their sources."""

import numpy as np
import pytest
from bags import Bag
from scenes import command, digests, real_data
from tsdf_fuse import InputError, ResourceError, fuse


def counts(name):
    report = command("info", real_data(name))
    return {topic["name"]: topic["messages"] for topic in report["topics"]}, report["tf"]


def test_recordings_with_no_sensor_are_listed():
    topics, tf = counts("bags/nav2_turtlebot.mcap")
    assert (topics["/tf"], topics["/odom"]) == (5422, 2639)
    assert sum(edge["static"] for edge in tf) == 29
    assert counts("bags/tf_example.bag") == counts("bags/tf_example")
    assert counts("bags/tf_example")[0]["/tf"] == 517
    assert counts("bags/turtlesim-lz4.bag")[0]["/tf"] == 2688
    assert sum(counts("bags/db3-split")[0].values()) == 6074
    assert sum(counts("bags/mcap-split")[0].values()) == 6074


def test_raw_packets_are_explained():
    with pytest.raises(InputError, match="raw packets"):
        fuse(real_data("bags/ouster-packets.bag"))


def test_compressed_depth_is_the_raw_depth():
    files = [real_data(f"bags/spot-{kind}.bag") for kind in ("raw", "compressed-depth")]
    raw, compressed = (fuse(file, intrinsics=(214, 214, 212, 120), no_color=True) for file in files)
    assert len(raw.mesh().triangles) > 1000
    assert raw.digest() == compressed.digest()


@pytest.mark.parametrize(
    ("name", "keywords", "frames", "colored"),
    [
        ("bags/realsense.bag", {"track": True}, 2, True),
        ("bags/ouster.mcap", {"track": True}, 2, False),
        ("bags/kinect-cloud.bag", {}, 1, True),
        ("3d-scanner-app", {"voxel": 0.02}, 70, True),
    ],
)
@pytest.mark.filterwarnings("ignore:no image of /device_0")
def test_recordings_give_surfaces(name, keywords, frames, colored):
    volume = fuse(real_data(name), **keywords)
    assert volume.frame_count == frames
    assert len(volume.mesh().triangles) > 5000
    assert (volume.mesh().colors is not None) == colored


def test_the_default_voxel_joins_the_rings_of_a_lidar():
    assert 0.05 <= fuse(real_data("bags/ouster.mcap"), track=True).voxel <= 0.1


def test_a_cloud_with_an_unaligned_step(tmp_path):
    data = real_data("bags/cloud-message.cdr").read_bytes()
    with Bag(tmp_path) as bag:
        connection = bag.writer.add_connection(
            "/points", "sensor_msgs/msg/PointCloud2", typestore=bag.store
        )
        bag.writer.write(connection, 0, data)
    message = bag.store.deserialize_cdr(data, connection.msgtype)
    points = np.ndarray((64_000, 3), "f4", message.data, strides=(26, 4))
    np.savetxt(tmp_path / "same.xyz", points)
    assert fuse(bag.path, voxel=0.2).digest() == fuse(tmp_path / "same.xyz", voxel=0.2).digest()


def fuse_survey(file):
    try:
        return fuse(file, view_direction=(0, 0, -1), voxel=50)
    except ResourceError:
        pytest.skip("This build has no LASzip.")


@pytest.mark.parametrize(
    ("gap", "words"),
    [
        (slice(300_000, None), "all zeros"),
        (slice(570_000, 578_192), "all zeros"),
        (slice(108, 111), "header counts"),
    ],
)
def test_a_damaged_laz_is_refused(gap, words, tmp_path):
    content = np.fromfile(real_data("las/autzen_trim.laz"), "u1")
    content[gap] = 0
    content.tofile(tmp_path / "a.laz")
    with pytest.raises(InputError, match=words):
        fuse_survey(tmp_path / "a.laz")


@pytest.mark.parametrize(
    "names",
    [
        ("simple.las", "simple.laz"),
        ("simple.las", "simple.copc.laz"),
        ("1_4_w_evlr.las", "1_4_w_evlr.laz"),
    ],
)
def test_laz_has_the_points_of_its_las(names, tmp_path):
    # Only one file of a pair may state its units, so neither is left a coordinate system.
    for name in names:
        content = real_data(f"las/{name}").read_bytes()
        (tmp_path / name).write_bytes(content.replace(b"LASF_Projection", b"of no interest "))
    plain, packed = (fuse_survey(tmp_path / name) for name in names)
    assert plain.frame_count == 1 and plain.bounds is not None
    assert digests(plain) == digests(packed)
