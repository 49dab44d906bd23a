import struct

import mcap.reader
import mcap.writer
import numpy as np
import pytest
from bag_scenes import (
    BODIES,
    COLORS,
    DEPTHS,
    MATRIX,
    POSES,
    TIMES,
    VOXEL,
    add_depth,
    add_tf,
    assert_is_room,
    room_bag,
    shift,
)
from bags import KINDS, MOUNT, START_S, Bag, write_camera_run
from scenes import ROOM, assert_same_surface, command, digests, encoded, plane
from tsdf_fuse import FusionWarning, InputError, Volume, fuse

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_recording_gives_the_folders_surface(kind, tmp_path):
    assert_is_room(room_bag(tmp_path, kind), no_color=False)


def test_the_byte_order_and_the_threads_change_nothing(tmp_path):
    little, big = (
        room_bag(tmp_path / "a", "mcap-storage"),
        room_bag(tmp_path / "b", big_endian=True),
    )
    assert digests(fuse(little, voxel=VOXEL, threads=1)) == digests(
        fuse(big, voxel=VOXEL, threads=5)
    )


def rewrite_mcap(source, target, **keywords):
    with open(source, "rb") as old, open(target, "wb") as new:
        writer, channels = mcap.writer.Writer(new, **keywords), {}
        writer.start("ros2")
        for schema, channel, message in mcap.reader.make_reader(old).iter_messages():
            if channel.id not in channels:
                schema_id = writer.register_schema(schema.name, schema.encoding, schema.data)
                channels[channel.id] = writer.register_channel(channel.topic, "cdr", schema_id)
            writer.add_message(
                channels[channel.id], message.log_time, message.data, message.log_time
            )
        writer.finish()
    return target


@pytest.mark.parametrize(
    "keywords", [{"compression": mcap.writer.CompressionType.LZ4}, {"use_chunking": False}]
)
def test_mcap_from_its_own_library(keywords, tmp_path):
    assert_is_room(rewrite_mcap(room_bag(tmp_path) / "run.mcap", tmp_path / "a.mcap", **keywords))


@pytest.mark.parametrize("kind", ["bag", "db3", "mcap", "lz4"])
def test_a_recording_that_was_cut_off_is_read_up_to_the_cut(kind, tmp_path):
    file = room_bag(tmp_path, kind.replace("lz4", "mcap"))
    file = file if kind == "bag" else next(file.glob("run.*"))
    if kind == "lz4":
        file = rewrite_mcap(
            file, tmp_path / "a.mcap", compression=mcap.writer.CompressionType.LZ4, chunk_size=1000
        )
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3])
    with pytest.warns(FusionWarning, match=r"cut off"):
        volume = fuse(file, voxel=VOXEL, no_color=True)
    assert 3 <= volume.frame_count < len(POSES)
    assert_same_surface(
        volume, fuse(ROOM, voxel=VOXEL, no_color=True, frames=slice(volume.frame_count))
    )


def test_damage_in_a_whole_file_is_an_error(tmp_path):
    file = rewrite_mcap(
        room_bag(tmp_path) / "run.mcap",
        tmp_path / "a.mcap",
        compression=mcap.writer.CompressionType.NONE,
    )
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)
    with pytest.raises(InputError, match=r"a.mcap: the recording is damaged"):
        fuse(file)


def test_parts_of_a_split_recording_join_and_other_recordings_do_not(tmp_path):
    for part, frames in enumerate((slice(3), slice(3, None))):
        with Bag(tmp_path, "bag") as bag:
            add_depth(bag, frames=frames)
            if part == 0:
                add_tf(bag)
        bag.path.rename(tmp_path / f"walk_{part}.bag")
    assert_is_room(tmp_path)
    (tmp_path / "walk_1.bag").rename(tmp_path / "other.bag")
    with pytest.raises(InputError, match=r"several recordings"):
        fuse(tmp_path)


def rvl(depth):
    nibbles, last, left = [], 0, depth.ravel().tolist()

    def put(number):
        while number > 7:
            nibbles.append(number & 7 | 8)
            number >>= 3
        nibbles.append(number)

    while left:
        for zeros in (True, False):
            count = next((i for i, value in enumerate(left) if (value == 0) != zeros), len(left))
            put(count)
            for value in [] if zeros else left[:count]:
                put(2 * (value - last) if value >= last else 2 * (last - value) - 1)
                last = value
            left = left[count:]
    words = np.reshape(nibbles + [0] * (-len(nibbles) % 8), (-1, 8)) @ 16 ** np.arange(7, -1, -1)
    return struct.pack("<II", *depth.shape[::-1]) + words.astype("<u4").tobytes()


def inverse_png(depth):
    inverse = np.where(depth > 0, 5e7 / np.maximum(depth, 1) - 100, 0).round().astype(np.uint16)
    return struct.pack("<iff", 0, 5e4, -100) + encoded(inverse)


DEPTH_FORMS = {
    "mono16": lambda depth: depth.astype(">u2"),
    "32FC1": lambda depth: np.where(depth > 0, depth / 1000, np.nan).astype("f4"),
    "16UC1; compressedDepth": lambda depth: b"\xff" * 12 + encoded(depth),
    "16UC1; compressedDepth rvl": lambda depth: bytes(12) + rvl(depth),
    "32FC1; compressedDepth png": inverse_png,
    "16UC1; png compressed ": encoded,
}


@pytest.mark.parametrize("form", DEPTH_FORMS)
def test_each_form_of_depth(form, tmp_path):
    with Bag(tmp_path) as bag:
        add_tf(bag)
        bag.camera("/depth/camera_info", "camera", MATRIX, DEPTHS[0].shape)
        for time_s, depth in zip(TIMES, DEPTHS, strict=True):
            if ";" in form:
                bag.compressed(
                    "/depth/image/compressedDepth", time_s, "camera", DEPTH_FORMS[form](depth), form
                )
            else:
                bag.image(
                    "/depth/image", time_s, "camera", DEPTH_FORMS[form](depth), form, padding=4
                )
    assert_is_room(bag.path)


@pytest.mark.parametrize(
    ("encoding", "pixel"),
    [
        ("bgr8", [40, 100, 200]),
        ("bgra8", [40, 100, 200, 0]),
        ("rgb16", [200 * 257, 100 * 257, 40 * 257]),
        ("yuv422", [87, 122, 176, 122]),
        ("yuv422_yuy2", [122, 87, 122, 176]),
        ("png", [200, 100, 40]),
    ],
)
def test_each_form_of_colour(encoding, pixel, tmp_path):
    pixels = np.resize(
        np.array(pixel, "u2" if "16" in encoding else "u1"),
        (*DEPTHS[0].shape, 2 if "yuv" in encoding else len(pixel)),
    )
    with Bag(tmp_path) as bag:
        add_depth(bag, frames=slice(1))
        if encoding == "png":
            bag.compressed(
                "/rgb/compressed", 0.01, "camera", encoded(pixels), "rgb8; png compressed bgr8"
            )
        else:
            bag.image("/rgb", 0.01, "camera", pixels, encoding)
    colors = fuse(bag.path, voxel=VOXEL).mesh().colors
    np.testing.assert_allclose(np.median(colors, 0)[:3], [200, 100, 40], atol=2)


def test_lenses_and_a_colour_cameras_own_frame_are_those_of_the_options(tmp_path):
    lens, other = [0.05, -0.02, 0.001, 0, 0], MATRIX * [[1.02], [1.02], [1]]
    with Bag(tmp_path) as bag:
        add_tf(bag)
        bag.mount("camera", "rgb", shift(0.03125))
        bag.camera(
            "/d/camera_info",
            "camera",
            MATRIX,
            DEPTHS[0].shape,
            d=lens,
            distortion_model="plumb_bob",
        )
        bag.camera(
            "/c/camera_info", "rgb", MATRIX, DEPTHS[0].shape, d=lens, p=np.c_[other, np.zeros(3)]
        )
        for time_s, depth, color in zip(TIMES, DEPTHS, COLORS, strict=True):
            bag.image("/d/image_raw", time_s, "camera", depth, "16UC1")
            bag.image("/c/image_rect_color", time_s, "rgb", color[..., :3], "rgb8")
    expected = fuse(
        ROOM, voxel=VOXEL, distortion=lens, color_intrinsics=other, color_extrinsic=shift(0.03125)
    )
    volume = fuse(bag.path, voxel=VOXEL)
    assert_same_surface(volume, expected)
    assert np.isclose(volume.mesh().colors.std(), expected.mesh().colors.std(), atol=0.02)


def test_each_edge_of_tf_is_interpolated_at_the_headers_time(tmp_path):
    with Bag(tmp_path) as bag:
        add_depth(bag)
        bag.mount("base_link", "camera", MOUNT)
        for time_s in (-1, 0, 1, 2):
            bag.tf(time_s, "map", "odom", shift(time_s))
        for time_s, body in zip(TIMES, BODIES, strict=True):
            for step_s in (-0.01, 0.03):
                bag.tf(time_s + step_s, "/odom", "/base_link", shift(-time_s, 5 * step_s) @ body)
    assert_is_room(bag.path)
    frames = command("info", bag.path, "--world-frame", "odom", "--list-frames")["frame_list"]
    places = np.reshape([frame["pose"] for frame in frames], (len(POSES), -1, 4))[:, 0, 3]
    np.testing.assert_allclose(places, POSES[:, 0, 3] - TIMES, atol=1e-4)


@pytest.mark.parametrize("child", ["base_link", None])
def test_poses_come_from_a_topic_where_tf_has_only_the_mount(child, tmp_path):
    with Bag(tmp_path, "db3") as bag:
        add_depth(bag)
        bag.mount("base_link", "camera", MOUNT)
        bag.pose("/goal_pose", 0, "odom", shift(9))
        for time_s, body in zip(TIMES, BODIES, strict=True):
            bag.pose("/path", time_s, "odom", body, child)
    assert_is_room(bag.path)
    assert_is_room(bag.path, pose_topic="path", extrinsic=MOUNT)
    np.savetxt(tmp_path / "body.txt", np.c_[START_S + TIMES, BODIES.reshape(-1, 16)])
    assert_is_room(bag.path, poses=tmp_path / "body.txt", body_frame="base_link")


def test_saved_poses_give_the_same_digest(tmp_path):
    path = room_bag(tmp_path)
    first = fuse(path, voxel=VOXEL, save_poses=tmp_path / "saved.txt")
    assert digests(fuse(path, voxel=VOXEL, poses=tmp_path / "saved.txt")) == digests(first)


def test_several_sensors_go_into_one_volume(tmp_path):
    with Bag(tmp_path) as bag:
        add_tf(bag, child="base_link", poses=BODIES)
        for name, frames in (("left", slice(0, None, 2)), ("right", slice(1, None, 2))):
            bag.mount("base_link", name, MOUNT)
            add_depth(bag, f"/{name}", name, frames)
        add_depth(bag, "/apart", "apart")
        add_tf(bag, "elsewhere", "apart")
    with pytest.raises(
        InputError, match=r"/apart/image, /left/image, /right/image. Choose one, as in `topic`"
    ):
        fuse(bag.path)
    assert_is_room(bag.path, topic=["/left/image", "right/image"])
    with pytest.raises(InputError, match=r"not in one tf tree"):
        fuse(bag.path, topic="/left/image,/apart/image")


def test_frames_are_chosen_by_number_and_by_time(tmp_path):
    path = room_bag(tmp_path)
    for keywords in (
        {"frames": slice(2, 5)},
        {"time_range": slice(0.2, 0.5)},
        {"time_range": f"{START_S}.15:{START_S}.45"},
    ):
        assert_is_room(path, expected={"frames": slice(2, 5)}, **keywords)
    with pytest.raises(InputError, match=r"from 0.000 to 0.700 s"):
        fuse(path, time_range="5:")
    with pytest.raises(InputError, match=r"no times"):
        fuse(ROOM, time_range=":1")


def test_a_clock_that_does_not_overlap_gets_advice_that_works(tmp_path):
    with Bag(tmp_path) as bag:
        add_depth(bag)
        add_tf(bag, lead_s=-500)
    with pytest.raises(InputError, match=r"do not overlap.*`time_offset` -500.000"):
        fuse(bag.path)
    assert_is_room(bag.path, time_offset=-500)


def test_a_broken_chain_gets_advice_that_works(tmp_path):
    with Bag(tmp_path) as bag:
        add_depth(bag)
        add_tf(bag, child="base_link", poses=BODIES)
    with pytest.raises(InputError, match=r"tf chain is broken.* camera.* map.*`body_frame`"):
        fuse(bag.path)
    assert_is_room(bag.path, body_frame="base_link", extrinsic=MOUNT)


def test_a_sensor_is_not_taken_to_stand_still_unless_that_is_said(tmp_path):
    with Bag(tmp_path) as bag:
        add_depth(bag)
        bag.mount("base_link", "camera", MOUNT)
    with pytest.raises(InputError, match=r"`world_frame` base_link.*`track`"):
        fuse(bag.path)
    assert fuse(bag.path, voxel=VOXEL, world_frame="base_link", frames=slice(1)).frame_count == 1


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"topic": "/nothing"}, "has no messages in it. Choose from /camera/depth/image_raw"),
        ({"topic": "/camera/color/image_raw"}, "does not suit: it is sensor_msgs/Image, rgb8"),
        ({"color_topic": "/tf"}, "Choose from /camera/color/image_raw"),
        ({"pose_topic": "/camera/depth/image_raw"}, "Choose from /tf"),
        ({"world_frame": "earth"}, "choose from camera, base_link, map"),
    ],
)
def test_a_wrong_choice_lists_the_right_ones(keywords, words, tmp_path):
    with pytest.raises(InputError, match=f"run: .*{words}"):
        fuse(room_bag(tmp_path), **keywords)


@pytest.mark.parametrize("seed", range(6))
def test_clouds_may_have_their_fields_anywhere(seed, tmp_path):
    random = np.random.default_rng(seed)
    points, _, colors = plane()
    names, order = random.permutation(["x", "y", "z", "rgb", "ring"]), random.choice(["<", ">"])
    kinds = [
        order + ("u2" if name == "ring" else "f4" if name == "rgb" else random.choice(["f4", "f8"]))
        for name in names
    ]
    cloud = np.zeros(
        len(points),
        {
            "names": names.tolist(),
            "formats": kinds,
            "offsets": np.cumsum(random.integers(8, 12, 5)).tolist(),
        },
    )
    cloud["x"], cloud["y"], cloud["z"] = points.T
    cloud["rgb"] = (colors @ [65536, 256, 1]).astype("u4").view("f4")
    with Bag(tmp_path, KINDS[seed]) as bag:
        bag.cloud("/points", 0, "lidar", cloud)
    expected = Volume(0.02)
    expected.integrate_points(points, np.eye(4), color=colors)
    assert digests(fuse(bag.path, voxel=0.02)) == digests(expected)


@pytest.mark.parametrize("form", ["t", "time_stamp", "livox-bag", "livox-db3"])
def test_point_times_undo_the_motion_in_tf(form, tmp_path):
    points = plane()[0]
    offsets_s = np.linspace(0, 0.09, len(points))
    columns = [*(points + np.outer(offsets_s, [0, 0, 2])).T, (offsets_s * 1e9).astype("u4")]
    name, _, kind = form.partition("-")
    with Bag(tmp_path, kind or "mcap") as bag:
        if name == "livox":
            bag.livox("/livox/lidar", 0, "lidar", zip(*columns, strict=True))
        else:
            bag.cloud("/points", 0, "lidar", np.rec.fromarrays(columns, names=f"x,y,z,{name}"))
        for time_s in (0, 0.05, 0.1):
            bag.tf(time_s, "map", "lidar", shift(0, 0, -2 * time_s))
    assert np.ptp(fuse(bag.path, voxel=0.02).mesh().vertices[:, 2]) > 0.15
    np.testing.assert_allclose(
        fuse(bag.path, voxel=0.02, deskew=True).mesh().vertices[:, 2], 1, atol=0.002
    )


def test_info_lists_topics_and_tf(tmp_path):
    report = command("info", room_bag(tmp_path))
    assert report["frames"] == report["frames_with_color"] == len(POSES)
    assert {"parent": "base_link", "child": "camera", "static": True, "poses": 1} in report["tf"]
    assert [topic["messages"] for topic in report["topics"]] == [1, 8, 1, 8, 8, 1]


def test_a_clock_that_restarts_is_refused(tmp_path):
    with Bag(tmp_path, "bag") as bag:
        bag.camera("/depth/camera_info", "camera", MATRIX, DEPTHS[0].shape)
        for time_s in (0, 1, 2, 0.5):
            bag.image("/depth/image", time_s, "camera", DEPTHS[0], "16UC1")
    with pytest.raises(InputError, match="jumps back at its message 4"):
        fuse(bag.path, track=True)


def test_a_changed_mount_is_said_and_a_blank_camera_is_passed_over(tmp_path):
    with Bag(tmp_path) as bag:
        bag.mount("base_link", "camera", shift(5))
        bag.camera("/camera/depth/camera_info", "camera", np.zeros(9), DEPTHS[0].shape)
        write_camera_run(bag, DEPTHS, MATRIX, POSES, COLORS)
    with pytest.warns(FusionWarning, match="changes a mount of camera"):
        assert_is_room(bag.path)


def test_clouds_in_the_world_get_advice_that_works(tmp_path):
    with Bag(tmp_path) as bag:
        for time_s in (0, 0.1):
            bag.tf(time_s, "start", "body", shift(time_s, 0, 2))
            bag.cloud("/points", time_s, "start", np.rec.fromarrays(plane()[0].T, names="x,y,z"))
    with pytest.raises(InputError, match=r"cloud_frame.*world.*body_frame.*body"):
        fuse(bag.path)
    mesh = fuse(bag.path, voxel=0.02, cloud_frame="world", body_frame="body").mesh()
    assert np.median(mesh.normals[:, 2]) > 0.9
