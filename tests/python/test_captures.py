"""Phone captures and the output of networks, written as their makers' sources describe them."""

import json
import shutil
import struct
import zipfile

import liblzfse
import numpy as np
import pytest
from bags import quaternion_of
from scenes import ROOM, assert_same_surface, command, digests, encoded, room
from tsdf_fuse import InputError, fuse

DEPTHS, MATRIX, POSES, COLORS = room()
DEPTHS, COLORS = DEPTHS.astype(np.uint16), COLORS[..., :3]
HEIGHT, WIDTH = DEPTHS[0].shape
GL_POSES = POSES @ np.diag([1, -1, -1, 1])
SETTINGS = {"voxel": 0.06, "max_depth": 4}
# A phone is unsure of a corner of each image.
SURE = np.indices((HEIGHT, WIDTH)).sum(0) > 30
CERTAIN = np.indices((HEIGHT, WIDTH)).sum(0) > 70
LEVELS = SURE.astype("u1") + CERTAIN
POLYCAM_LEVELS = np.uint8([0, 127, 255])


def write(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())


def scaled(width):
    factor = width / WIDTH
    return (
        np.array([[factor, 0, (factor - 1) / 2], [0, factor, (factor - 1) / 2], [0, 0, 1]]) @ MATRIX
    )


def write_scanner_app(folder):
    for i, (depth, pose, color) in enumerate(zip(DEPTHS, GL_POSES, COLORS, strict=True)):
        write(folder / f"depth_{i:05}.png", encoded(depth))
        write(folder / f"conf_{i:05}.png", encoded(LEVELS))
        write(folder / f"frame_{i:05}.jpg", encoded(color, "JPEG"))
        write(
            folder / f"frame_{i:05}.json",
            {
                "cameraPoseARFrame": pose.ravel().tolist(),
                "intrinsics": scaled(1920).ravel().tolist(),
            },
        )


def write_polycam(folder):
    (fx, _, cx), (_, fy, cy), _ = scaled(1024)
    for i, (depth, pose, color) in enumerate(zip(DEPTHS, GL_POSES, COLORS, strict=True)):
        name = 999_700_000 + 100_000 * i
        write(folder / f"keyframes/depth/{name}.png", encoded(depth))
        write(folder / f"keyframes/confidence/{name}.png", encoded(POLYCAM_LEVELS[LEVELS]))
        write(folder / f"keyframes/corrected_images/{name}.jpg", encoded(color, "JPEG"))
        for kind, matrix in (("corrected_cameras", pose), ("cameras", np.eye(4))):
            camera = {f"t_{row}{column}": matrix[row, column] for row, column in np.ndindex(3, 4)}
            write(
                folder / f"keyframes/{kind}/{name}.json",
                camera | {"fx": fx, "fy": fy, "cx": cx, "cy": cy, "width": 1024, "height": 768},
            )


def write_record3d(folder):
    poses = [[*quaternion_of(pose[:3, :3]).values(), *pose[:3, 3]] for pose in GL_POSES]
    write(
        folder / "metadata",
        {"K": scaled(960).T.ravel().tolist(), "w": 960, "h": 720, "poses": poses},
    )
    for i, (depth, color) in enumerate(zip(DEPTHS, COLORS, strict=True)):
        write(folder / f"rgbd/{i}.depth", liblzfse.compress((depth / 1000).astype("f4").tobytes()))
        write(folder / f"rgbd/{i}.conf", liblzfse.compress(LEVELS.tobytes()))
        write(folder / f"rgbd/{i}.jpg", encoded(color, "JPEG"))


PHONES = [write_scanner_app, write_polycam, write_record3d]


@pytest.mark.parametrize("write_capture", PHONES)
def test_a_phones_capture_is_the_room_as_a_folder_and_as_a_zip_file(write_capture, tmp_path):
    write_capture(tmp_path / "scan")
    write(tmp_path / "sure.png", encoded(255 * SURE.astype("u1")))
    volume = fuse(tmp_path / "scan", **SETTINGS)
    plain = SETTINGS | {"weighting": "constant"}
    assert_same_surface(
        fuse(tmp_path / "scan", **plain), fuse(ROOM, masks=tmp_path / "sure.png", **plain)
    )
    write(tmp_path / "shares.png", encoded(np.array([0, 25, 230], "u1")[LEVELS]))
    weighed = fuse(ROOM, confidence=tmp_path / "shares.png", full_confidence=255, **SETTINGS)
    assert_same_surface(volume, weighed)
    for root, inner in ((tmp_path, "scan"), (tmp_path / "scan", None)):
        archive = shutil.make_archive(tmp_path / "a", "zip", root, inner)
        assert digests(fuse(archive, masks=tmp_path / "sure.png", **SETTINGS)) == digests(volume)


@pytest.mark.parametrize("write_capture", PHONES)
def test_a_captures_saved_poses_give_its_volume_again(write_capture, tmp_path):
    write_capture(tmp_path / "scan")
    run = [tmp_path / "scan", "--voxel", 0.06, "-o", tmp_path / "mesh.ply"]
    first = command(*run, "--save-poses", tmp_path / "poses.txt")
    assert command(*run, "--poses", tmp_path / "poses.txt")["digest"] == first["digest"]


def zipped(folder):
    return shutil.make_archive(folder, "zip", folder)


def notes_of(path, *options):
    report = command(path, "--voxel", 0.06, "-o", path.parent / "mesh.ply", *options)
    return report["frames_fused"], "\n".join(report["datasets"][0]["notes"])


@pytest.mark.parametrize("write_capture", PHONES)
def test_every_app_has_the_same_three_levels_of_confidence(write_capture, tmp_path):
    write_capture(tmp_path / "scan")
    write(tmp_path / "certain.png", encoded(255 * CERTAIN.astype("u1")))
    write(tmp_path / "levels.png", encoded(LEVELS))
    for scan in (tmp_path / "scan", zipped(tmp_path / "scan")):
        high = fuse(scan, min_confidence=2, **SETTINGS).digest()
        assert high == fuse(scan, masks=tmp_path / "certain.png", **SETTINGS).digest()
        assert high != fuse(scan, **SETTINGS).digest()
        weighed = {"full_confidence": 2, **SETTINGS}
        expected = fuse(scan, confidence=tmp_path / "levels.png", **weighed)
        assert fuse(scan, **weighed).digest() == expected.digest()


@pytest.mark.parametrize("write_capture", PHONES)
def test_a_captures_names_match_in_any_case(write_capture, tmp_path):
    write_capture(tmp_path / "scan")
    for file in filter(lambda path: path.is_file(), (tmp_path / "scan").rglob("*")):
        name = file.relative_to(tmp_path / "scan")
        write(tmp_path / "ends" / name.with_suffix(name.suffix.upper()), file.read_bytes())
        write(tmp_path / "whole" / str(name).upper(), file.read_bytes())
    expected = digests(fuse(tmp_path / "scan", **SETTINGS))
    for folder in (tmp_path / "ends", tmp_path / "whole"):
        assert digests(fuse(folder, **SETTINGS)) == expected
        assert digests(fuse(zipped(folder), **SETTINGS)) == expected


@pytest.mark.parametrize(
    ("write_capture", "depth", "confidence", "photo"),
    [
        (write_scanner_app, "depth_00003.png", "conf_00003.png", "frame_00003.jpg"),
        (
            write_polycam,
            "keyframes/depth/1000000000.png",
            "keyframes/confidence/1000000000.png",
            "keyframes/corrected_images/1000000000.jpg",
        ),
        (write_record3d, "rgbd/3.depth", "rgbd/3.conf", "rgbd/3.jpg"),
    ],
)
def test_a_missing_file_shows_in_the_summary(write_capture, depth, confidence, photo, tmp_path):
    scan = tmp_path / "scan"

    def without(name, *options):
        write_capture(scan)
        (scan / name).unlink()
        return notes_of(scan, *options)

    write_capture(scan)
    assert not any(words in notes_of(scan)[1] for words in ("left out", "no "))
    name = depth.rpartition("/")[2]
    fused, notes = without(photo)
    assert fused == 8 and f"no photo for 1 of 8 frames: {name}" in notes
    fused, notes = without(confidence)
    assert fused == 7 and f"no confidence image for 1 of 8 frames: {name}" in notes
    fused, notes = without(confidence, "--min-confidence", 0)
    assert fused == 8 and "all readings count" in notes
    fused, notes = without(depth)
    assert fused == 7 and notes.count("with no depth image") == 3
    assert f"left out 1 photo with no depth image: {photo.rpartition('/')[2]}" in notes


def test_polycams_own_photos_serve_where_it_corrected_none(tmp_path):
    write_polycam(tmp_path)
    expected = digests(fuse(tmp_path, **SETTINGS))
    (tmp_path / "keyframes/corrected_images").rename(tmp_path / "keyframes/images")
    assert digests(fuse(tmp_path, **SETTINGS)) == expected


def state_size(archive, name, size):
    """Changes the unpacked size that a zip file states for a member, in both its places."""
    content = bytearray(archive.read_bytes())
    struct.pack_into("<I", content, content.index(name.encode()) - 8, size)
    struct.pack_into("<I", content, content.rindex(name.encode()) - 22, size)
    archive.write_bytes(content)


@pytest.mark.parametrize("name", ["frame_00000.json", "depth_00000.png"])
@pytest.mark.parametrize(("size", "words"), [(5 << 28, "holds .* the limit"), (99, "is .*damaged")])
def test_a_zip_member_is_held_to_its_stated_size_and_to_a_limit(name, size, words, tmp_path):
    write_scanner_app(tmp_path / "scan")
    zipped(tmp_path / "scan")
    state_size(tmp_path / "scan.zip", name, size)
    with pytest.raises(InputError, match=f"{name} in it {words}"):
        fuse(tmp_path / "scan.zip")


def test_damaged_depth_in_a_capture_is_named(tmp_path):
    write_record3d(tmp_path)
    file = tmp_path / "rgbd/3.depth"
    file.write_bytes(file.read_bytes()[:-40])
    with pytest.raises(InputError, match=r"3.depth: the LZFSE data is damaged"):
        fuse(tmp_path)


# MoGe counts in shares of the image, from its corner.
NORMALISED = (MATRIX + np.outer([0.5, 0.5, 0], [0, 0, 1])) / [[WIDTH], [HEIGHT], [1]]
STACKS = {
    "vggt": {
        "depth": (DEPTHS / 1000).astype("f4")[None, ..., None],
        "depth_conf": np.full((1, *DEPTHS.shape), 3, "f2"),
        "extrinsic": np.linalg.inv(POSES)[None, :, :3],
        "intrinsic": np.tile(MATRIX, (1, len(POSES), 1, 1)),
        "images": COLORS.transpose(0, 3, 1, 2)[None] / 255,
    },
    "map-anything": {
        "depth_z": (DEPTHS / 1000).astype("f4")[..., None],
        "camera_poses": POSES,
        "intrinsics": np.tile(MATRIX, (len(POSES), 1, 1)),
        "img_no_norm": COLORS / 255,
    },
    "map-anything's app": {
        "depth": (DEPTHS / 1000).astype("f4")[..., None],
        "extrinsic": POSES,
        "intrinsic": np.tile(MATRIX, (len(POSES), 1, 1)),
        "final_mask": np.ones(DEPTHS.shape, bool),
        "images": np.asfortranarray(COLORS / 255),
    },
    "moge": {
        "depth": (DEPTHS / 1000).astype("f4"),
        "poses": POSES,
        "intrinsics": NORMALISED,
        "images": COLORS,
    },
    "plain": {
        "depths": np.asfortranarray(DEPTHS),
        "conf": np.full(DEPTHS.shape, 0.5),
        "cam_c2w": POSES,
        "K": MATRIX,
        "images": COLORS,
    },
}


@pytest.mark.parametrize("kind", STACKS)
def test_stacked_arrays_are_the_room_in_one_file_and_in_several(kind, tmp_path):
    np.savez_compressed(tmp_path / "all.npz", **STACKS[kind])
    for name, array in STACKS[kind].items():
        np.save(tmp_path / name, array)
    volume = fuse(tmp_path / "all.npz", **SETTINGS)
    assert_same_surface(volume, fuse(ROOM, **SETTINGS))
    assert digests(fuse(tmp_path, **SETTINGS)) == digests(volume)
    np.savez(tmp_path / "all.npz", **STACKS[kind])
    assert digests(fuse(tmp_path / "all.npz", **SETTINGS)) == digests(volume)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("order", "CF")
def test_arrays_too_large_to_keep_in_memory_are_read_by_frames(save, order, tmp_path):
    def times_six(array):
        return np.concatenate([array] * 6)

    depth = np.asarray(times_six(DEPTHS / 1000), order=order)
    assert depth.nbytes > 2 << 20
    save(tmp_path / "a.npz", depth=depth, poses=times_six(POSES), K=MATRIX)
    np.savez(tmp_path / "b.npz", depth=DEPTHS / 1000, poses=POSES, K=MATRIX)
    volume = fuse(tmp_path / "a.npz", frames="40:", scratch=tmp_path, noise=0.002, **SETTINGS)
    assert volume.digest() == fuse(tmp_path / "b.npz", noise=0.002, **SETTINGS).digest()
    assert len(list(tmp_path.iterdir())) == 2


def test_map_anythings_mask_counts_and_other_arrays_are_named(tmp_path):
    arrays = STACKS["map-anything's app"] | {"world_points": np.zeros(3)}
    np.savez(tmp_path / "a.npz", **arrays | {"final_mask": np.tile(SURE, (8, 1, 1))})
    write(tmp_path / "sure.png", encoded(255 * SURE.astype("u1")))
    expected = fuse(ROOM, masks=tmp_path / "sure.png", **SETTINGS)
    assert_same_surface(fuse(tmp_path / "a.npz", **SETTINGS), expected)
    notes = notes_of(tmp_path / "a.npz")[1]
    assert "camera-to-world" in notes and "arrays not used: world_points.npy" in notes


@pytest.mark.parametrize("focal", [0.75, 1.25])
def test_normalised_intrinsics_are_the_camera_in_pixels(focal, tmp_path):
    depth = (DEPTHS[0] / 1000).astype("f4")
    shares = [[focal, 0, 0.5], [0, 1.5, 0.5], [0, 0, 1]]
    np.savez(tmp_path / "a.npz", depth=depth, intrinsics=np.float32(shares))
    pixels = (focal * WIDTH, 1.5 * HEIGHT, (WIDTH - 1) / 2, (HEIGHT - 1) / 2)
    expected = fuse(tmp_path / "a.npz", intrinsics=pixels, **SETTINGS).digest()
    assert fuse(tmp_path / "a.npz", **SETTINGS).digest() == expected
    given = (focal, 1.5, 0.5, 0.5)
    assert fuse(tmp_path / "a.npz", intrinsics=given, **SETTINGS).digest() == expected


def test_a_changed_byte_in_an_array_is_found(tmp_path):
    np.savez(tmp_path / "a.npz", **STACKS["vggt"])
    content = bytearray((tmp_path / "a.npz").read_bytes())
    content[100_000] ^= 1
    write(tmp_path / "a.npz", bytes(content))
    with pytest.raises(InputError, match=r"depth.npy in it is .*damaged"):
        fuse(tmp_path / "a.npz")


def test_an_array_must_fill_its_member(tmp_path):
    np.save(tmp_path / "depth.npy", DEPTHS)
    with zipfile.ZipFile(tmp_path / "a.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("depth.npy", (tmp_path / "depth.npy").read_bytes() + bytes(1 << 20))
    with pytest.raises(InputError, match="shorter than its file"):
        fuse(tmp_path / "a.npz")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"cam_c2w": POSES[1:]}, r"cam_c2w.npy: the array's shape is \(7, 4, 4\)"),
        ({"images": COLORS[..., 0]}, "images.npy: the array's shape"),
        ({"depths": np.ones((100_001, 2, 2), "u1")}, "100,001 frames, and the limit is 100,000"),
        ({"K": np.ones((1 << 20, 3), "u1")}, r"K.npy: the array's shape is \(1048576, 3\)"),
        ({"depth": DEPTHS}, "would mean the same"),
        ({"depths": DEPTHS[:0]}, "depths.npy: the array's shape"),
    ],
)
def test_arrays_that_do_not_fit_are_named(change, words, tmp_path):
    np.savez(tmp_path / "all.npz", **STACKS["plain"] | change)
    with pytest.raises(InputError, match=words):
        fuse(tmp_path / "all.npz")


def test_poses_and_intrinsics_may_be_arrays_anywhere(tmp_path):
    np.save(tmp_path / "poses.npy", POSES)
    np.save(tmp_path / "intrinsics.npy", MATRIX)
    for i, depth in enumerate(DEPTHS):
        np.save(tmp_path / f"{i}.npy", depth)
    expected = fuse(ROOM, **SETTINGS).digest()
    assert fuse(tmp_path, **SETTINGS).digest() == expected
    assert (
        fuse(
            ROOM, poses=tmp_path / "poses.npy", intrinsics=tmp_path / "intrinsics.npy", **SETTINGS
        ).digest()
        == expected
    )


@pytest.mark.parametrize("zoom", [1, 4])
def test_mvsnet_with_cameras_for_the_depth_or_for_the_photos(zoom, tmp_path):
    def lines(matrix):
        return "".join(" ".join(map(str, row)) + " \n" for row in matrix)

    for i, (depth, pose, color) in enumerate(zip(DEPTHS, POSES, COLORS, strict=True)):
        camera = f"extrinsic\n{lines(np.linalg.inv(pose))}\n"
        camera += f"intrinsic\n{lines(scaled(zoom * WIDTH))}\n0.4 0.02\n"
        write(tmp_path / f"cams/{i:08}_cam.txt", camera.encode())
        write(
            tmp_path / f"depth_est/{i:08}.pfm",
            f"Pf\n{WIDTH} {HEIGHT}\n-1\n".encode() + (depth[::-1] / 1000).astype("<f4").tobytes(),
        )
        write(tmp_path / f"images/{i:08}.png", encoded(color.repeat(4, 0).repeat(4, 1)))
    assert_same_surface(fuse(tmp_path, **SETTINGS), fuse(ROOM, **SETTINGS))
