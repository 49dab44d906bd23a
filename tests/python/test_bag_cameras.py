"""A recording's cameras and images, as their drivers mean them."""

import gzip
import struct

import numpy as np
import pytest
import zstandard
from bag_scenes import (
    COLORS,
    DEPTHS,
    MATRIX,
    POSES,
    TIMES,
    VOXEL,
    add_depth,
    add_tf,
    assert_is_room,
    notes_of,
    shift,
)
from bags import Bag
from scenes import CAMERA_MATRIX, encoded, real_data, wall
from tsdf_fuse import InputError, fuse

pytestmark = pytest.mark.filterwarnings("error")
ORANGE = np.full((*DEPTHS[0].shape, 3), [200, 100, 40], np.uint8)
UNTURNED = np.eye(3)
# A turn about y that moves the middle of a view at 1 m by 0.1 m along x.
TURN = np.array([[1, 0, 0.1], [0, 1.01**0.5, 0], [-0.1, 0, 1]]) / 1.01**0.5


def projection(matrix, baseline_m=0):
    return np.c_[matrix, [-matrix[0, 0] * baseline_m, 0, 0]]


def red_from_column(column):
    photo = np.full((48, 64, 3), [0, 0, 255], np.uint8)
    photo[:, column:] = [255, 0, 0]
    return photo


def where_red_starts(path):
    mesh = fuse(path, voxel=0.01).mesh()
    return mesh.vertices[mesh.colors[:, 0] > 200, 0].min(), np.median(mesh.vertices[:, 2])


def add_frames(bag, topic, depths=DEPTHS):
    for time_s, depth in zip(TIMES, depths, strict=True):
        bag.image(topic, time_s, "camera", depth, "16UC1")


@pytest.mark.parametrize("is_stereo", [True, False])
def test_the_matrices_tell_stereo_depth_from_a_raw_cameras(is_stereo, tmp_path):
    other = MATRIX * [[1.1], [1.1], [1]]
    with Bag(tmp_path) as bag:
        add_tf(bag)
        add_frames(bag, "/stereo/depth")
        bag.camera(
            "/stereo/camera_info",
            "camera",
            other if is_stereo else MATRIX,
            DEPTHS[0].shape,
            distortion_model="plumb_bob",
            d=[-0.2 * is_stereo],
            r=TURN if is_stereo else np.eye(3),
            p=projection(MATRIX if is_stereo else other),
        )
    assert_is_room(bag.path)
    assert f"intrinsics from /stereo/camera_info: {'P' if is_stereo else 'K'}" in notes_of(bag.path)


@pytest.mark.parametrize(
    ("topic", "frame", "fields", "column"),
    [
        ("image_rect_color", "left", {"p": projection(CAMERA_MATRIX, 0.2)}, 22),
        ("image_rect_color", "right", {"p": projection(CAMERA_MATRIX, 0.2)}, 22),
        ("image_raw", "left", {"p": projection(CAMERA_MATRIX), "r": TURN}, 27),
    ],
)
def test_a_stereo_pairs_colour_lands_where_it_was_seen(topic, frame, fields, column, tmp_path):
    with Bag(tmp_path) as bag:
        bag.mount("left", "right", shift(0.2))
        bag.camera("/d/camera_info", "left", CAMERA_MATRIX, (48, 64), p=projection(CAMERA_MATRIX))
        bag.image("/d/image_rect", 0, "left", wall(), "16UC1")
        bag.camera("/c/camera_info", frame, CAMERA_MATRIX, (48, 64), **fields)
        bag.image(f"/c/{topic}", 0, frame, red_from_column(column), "rgb8")
    assert where_red_starts(bag.path) == pytest.approx((0, 1), abs=0.015)


def test_depth_from_a_pairs_second_camera_lies_beside_the_firsts_frame(tmp_path):
    with Bag(tmp_path) as bag:
        add_tf(bag, poses=POSES @ shift(-0.25))
        add_frames(bag, "/right/depth")
        for side, baseline_m in (("left", 0), ("right", 0.25)):
            p = projection(MATRIX, baseline_m)
            bag.camera(f"/{side}/camera_info", "camera", MATRIX, DEPTHS[0].shape, p=p)
    assert_is_room(bag.path)


@pytest.mark.parametrize(("across", "down"), [(2, 1), (1, 3), (2, 2)])
def test_each_axis_has_its_own_binning(across, down, tmp_path):
    full = np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]]) @ MATRIX
    with Bag(tmp_path) as bag:
        add_tf(bag)
        add_frames(bag, "/depth/image")
        shape = np.multiply(DEPTHS[0].shape, [down, across]).tolist()
        bag.camera("/depth/camera_info", "camera", full, shape, binning_x=across, binning_y=down)
    assert_is_room(bag.path)


def add_realsense_stream(bag, stream, rotation=UNTURNED, x_m=0, mark="."):
    def listed(numbers):
        return ",".join(f"{number:f}".replace(".", mark) for number in numbers)

    camera = "width=64;height=48;fx=50;ppx=31.5;fy=50;ppy=23.5;model=Inverse Brown Conrady"
    bag.text(f"{stream}/camera_info", 0, f"{camera};coeffs={listed([0] * 5)}")
    place = f"rotation={listed(rotation.T.ravel())};translation={listed([x_m, 0, 0])}"
    bag.text(f"{stream}/tf/ref_0", 0, place)


@pytest.mark.parametrize("kind", ["db3", "db3-message"])
@pytest.mark.parametrize("mark", ".,")
def test_the_realsense_sdks_strings_give_the_unit_and_the_cameras(kind, mark, tmp_path):
    depth, color = "/device_0/sensor_0/Depth_0", "/device_0/sensor_1/Color_0"
    with Bag(tmp_path, kind) as bag:
        bag.text("/device_0/sensor_0/option/Depth_Units/value", 0, f"0{mark}000100")
        add_realsense_stream(bag, depth, mark=mark)
        add_realsense_stream(bag, color, TURN, 0.1, mark)
        bag.image(f"{depth}/image/data", 0, "Depth", 10 * wall(), "mono16")
        bag.image(f"{color}/image/data", 0, "Color", red_from_column(42), "rgb8")
    assert where_red_starts(bag.path) == pytest.approx((0, 1), abs=0.015)


def test_a_depth_unit_that_changes_gets_advice_that_works(tmp_path):
    depth = "/device_0/sensor_0/Depth_0"
    with Bag(tmp_path, "db3") as bag:
        add_realsense_stream(bag, depth)
        for time_s, scale in ((0.1, 1), (0.2, 1), (0.3, 10)):
            bag.image(f"{depth}/image/data", time_s, "Depth", scale * wall(), "mono16")
            bag.text(f"{depth}/image/metadata", time_s, f"a=1;depth_units={0.001 / scale:f};")
    with pytest.raises(InputError, match=r"at frame 2.*:2 `depth_scale` 1000\. .* is 10000"):
        fuse(bag.path, world_frame="Depth")
    mesh = fuse(bag.path, world_frame="Depth", frames=slice(2, None), depth_scale=10000).mesh()
    np.testing.assert_allclose(mesh.vertices[:, 2], 1, atol=0.002)


@pytest.mark.parametrize("name", ["realsense-2.58.db3", "realsense-2.59.db3"])
def test_the_realsense_sdks_own_files(name):
    vertices = fuse(real_data("cases") / name).mesh().vertices
    np.testing.assert_allclose(vertices[:, 2], 0.3, atol=0.002)


def transported(pixels, encoding, pack=gzip.compress):
    head = struct.pack("<IIBII", *pixels.shape[:2], 0, pixels[0].nbytes, len(encoding))
    return head + encoding.encode() + pack(pixels.tobytes())


def without_huffman_tables(jpeg):
    """A webcam's MJPEG leaves out the standard tables."""
    return jpeg[: jpeg.index(b"\xff\xc4")] + jpeg[jpeg.index(b"\xff\xda") :]


PHOTOS = {
    "": encoded(ORANGE, "JPEG"),
    "mjpeg": without_huffman_tables(encoded(ORANGE, "JPEG")),
    "nv12; jpeg compressed bgr8": encoded(ORANGE, "JPEG"),
    "image/png": encoded(ORANGE),
    "zstd": transported(ORANGE[..., ::-1], "bgr8"),
    "YUYV; zstd; {1}x{0} step={2}".format(
        *ORANGE.shape[:2], 2 * ORANGE.shape[1]
    ): zstandard.compress(bytes([122, 87, 122, 176]) * (ORANGE.size // 6)),
}


@pytest.mark.parametrize("form", PHOTOS)
def test_a_compressed_photo_is_known_by_its_content(form, tmp_path):
    with Bag(tmp_path) as bag:
        add_depth(bag, frames=slice(1))
        bag.compressed("/rgb/compressed", 0, "camera", PHOTOS[form], form)
        bag.compressed("/grey/compressed", 0, "camera", encoded(ORANGE[..., 0], "JPEG"), "")
    colors = fuse(bag.path, voxel=VOXEL).mesh().colors
    np.testing.assert_allclose(np.median(colors, 0)[:3], [200, 100, 40], atol=2)


@pytest.mark.parametrize("pack", [gzip.compress, zstandard.compress])
def test_the_zstd_transport_holds_gzip_or_zstd(pack, tmp_path):
    with Bag(tmp_path) as bag:
        add_tf(bag)
        bag.camera("/depth/camera_info", "camera", MATRIX, DEPTHS[0].shape)
        for time_s, depth, color in zip(TIMES, DEPTHS, COLORS[..., :3], strict=True):
            for topic, data in (
                ("/depth/image", (depth, "16UC1")),
                ("/rgb/image", (color, "rgb8")),
            ):
                bag.compressed(f"{topic}/zstd", time_s, "camera", transported(*data, pack), "zstd")
            bag.compressed("/rgb/image/compressed", time_s, "camera", encoded(color), "png")
    assert_is_room(bag.path, no_color=False)
    assert_is_room(bag.path, no_color=False, color_topic="/rgb/image/zstd")


def test_the_summary_names_the_topics_that_are_passed_over(tmp_path):
    with Bag(tmp_path) as bag:
        add_depth(bag)
        add_tf(bag)
        bag.compressed("/video", 0, "camera", bytes(9), "h264")
        bag.image("/raw", 0, "camera", ORANGE[..., 0], "bayer_rggb8")
        for number in range(9):
            bag.text(f"/log{number}", 0, "text")
    note = notes_of(bag.path).splitlines()[-1]
    assert note.startswith("passed over: /raw (bayer_rggb8), /video (h264), /log0, ")
    assert "/log5, and 3 more" in note


def test_the_shared_sample_of_a_right_camera():
    assert where_red_starts(real_data("cases/right-camera")) == pytest.approx((0, 1), abs=0.015)


def test_a_late_photo_has_the_pose_of_its_own_time(tmp_path):
    # The camera slides by 0.1 m in the 25 ms until each photo, and red starts at x = 0.
    speed, delay_s, depth = 4, 0.025, np.full((48, 64), 1000, np.uint16)
    (focal, _, centre), *_ = CAMERA_MATRIX
    with Bag(tmp_path) as bag:
        for name in "depth", "color":
            bag.camera(f"/{name}/camera_info", "camera", CAMERA_MATRIX, depth.shape)
        for time_s in 0, 0.1, 0.2:
            bag.tf(time_s, "map", "camera", shift(speed * (time_s - 0.1)))
        for time_s in 0.05, 0.12:
            x = speed * (time_s + delay_s - 0.1)
            bag.image("/depth/image", time_s, "camera", depth, "16UC1")
            photo = red_from_column(int(np.ceil(centre - focal * x)))
            bag.image("/color/image", time_s + delay_s, "camera", photo, "rgb8")
    assert where_red_starts(bag.path)[0] == pytest.approx(0, abs=0.025)
