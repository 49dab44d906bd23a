"""Phone captures and the output of networks, written as their makers' sources describe them."""

import json
import shutil

import liblzfse
import numpy as np
import pytest
from bags import quaternion_of
from scenes import ROOM, assert_same_surface, digests, encoded, room
from tsdf_fuse import InputError, fuse

DEPTHS, MATRIX, POSES, COLORS = room()
DEPTHS, COLORS = DEPTHS.astype(np.uint16), COLORS[..., :3]
HEIGHT, WIDTH = DEPTHS[0].shape
GL_POSES = POSES @ np.diag([1, -1, -1, 1])
SETTINGS = {"voxel": 0.06, "max_depth": 4}
# A phone is unsure of a corner of each image.
SURE = np.indices((HEIGHT, WIDTH)).sum(0) > 30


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
        write(folder / f"conf_{i:05}.png", encoded(2 * SURE.astype("u1")))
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
        write(folder / f"keyframes/confidence/{name}.png", encoded(127 * SURE.astype("u1")))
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
        write(folder / f"rgbd/{i}.conf", liblzfse.compress(SURE.astype("u1").tobytes()))
        write(folder / f"rgbd/{i}.jpg", encoded(color, "JPEG"))


@pytest.mark.parametrize("write_capture", [write_scanner_app, write_polycam, write_record3d])
def test_a_phones_capture_is_the_room_as_a_folder_and_as_a_zip_file(write_capture, tmp_path):
    write_capture(tmp_path / "scan")
    write(tmp_path / "sure.png", encoded(255 * SURE.astype("u1")))
    volume = fuse(tmp_path / "scan", **SETTINGS)
    assert_same_surface(volume, fuse(ROOM, masks=tmp_path / "sure.png", **SETTINGS))
    for root, inner in ((tmp_path, "scan"), (tmp_path / "scan", None)):
        archive = shutil.make_archive(tmp_path / "a", "zip", root, inner)
        assert digests(fuse(archive, masks=tmp_path / "sure.png", **SETTINGS)) == digests(volume)


def test_damaged_depth_in_a_capture_is_named(tmp_path):
    write_record3d(tmp_path)
    file = tmp_path / "rgbd/3.depth"
    file.write_bytes(file.read_bytes()[:-40])
    with pytest.raises(InputError, match=r"3.depth: the LZFSE data is damaged"):
        fuse(tmp_path)


STACKS = {
    "vggt": {
        "depth": (DEPTHS / 1000).astype("f4")[None, ..., None],
        "depth_conf": np.full((1, *DEPTHS.shape), 3, "f2"),
        "extrinsic": np.linalg.inv(POSES)[None, :, :3],
        "intrinsic": np.tile(MATRIX, (1, len(POSES), 1, 1)),
        "images": COLORS.transpose(0, 3, 1, 2)[None] / 255,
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


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"cam_c2w": POSES[1:]}, r"cam_c2w.npy: the array's shape is \(7, 4, 4\)"),
        ({"images": COLORS[..., 0]}, "images.npy: the array's shape"),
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
