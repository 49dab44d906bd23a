"""Inputs with known answers."""

import io
import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tsdf_fuse
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
ROOM = ROOT / "data/room"
STREET = ROOT / "data/street"

CAMERA = (50.0, 50.0, 31.5, 23.5)
CAMERA_MATRIX = np.array([[50, 0, 31.5], [0, 50, 23.5], [0, 0, 1]])
HERE = np.eye(4)
# No symmetry, so that a transposed or inverted pose would show.
POSE = np.array([[0.8, 0, 0.6, 0.5], [0, 1, 0, -0.25], [-0.6, 0, 0.8, 0.125], [0, 0, 0, 1]])


def wall():
    return np.full((48, 64), 1000, np.uint16)


def slope():
    """Depths and colours that would give another digest if flipped, shifted or transposed."""
    rows, columns = np.indices((48, 64))
    color = np.stack([4 * rows, 3 * columns, rows + columns], -1)
    return (1000 + 3 * rows + 5 * columns).astype(np.uint16), color.astype(np.uint8)


def plane():
    """Points, normals and colours of a square at z = 1."""
    x, y = np.indices((60, 60)).reshape(2, -1)
    points = np.stack([x / 128 - 0.25, y / 128 - 0.125, np.ones(len(x))], -1).astype(np.float32)
    normals = np.tile(np.float32([0, 0, -1]), (len(x), 1))
    return points, normals, np.stack([4 * x, 3 * y, x + y], -1).astype(np.uint8)


def room():
    """The sample's depths, camera, poses and colours."""

    def read(pattern, reader):
        return np.stack([np.asarray(reader(path)) for path in sorted(ROOM.glob(pattern))])

    return (
        read("*.depth.png", Image.open),
        np.loadtxt(ROOM / "camera-intrinsics.txt"),
        read("*.pose.txt", np.loadtxt),
        read("*.color.png", Image.open),
    )


def digests(volume):
    return volume.digest(), volume.color_digest()


def fused_depth(depth, intrinsics=CAMERA, pose=POSE, backend="cpu", **keywords):
    volume = tsdf_fuse.Volume(0.02, backend=backend)
    volume.integrate_depth(depth, intrinsics, pose, **keywords)
    assert len(volume.mesh().triangles) > 0
    return digests(volume)


def fused_points(points, backend="cpu", **keywords):
    volume = tsdf_fuse.Volume(0.02, backend=backend)
    volume.integrate_points(points, POSE, **keywords)
    assert len(volume.mesh().triangles) > 0
    return digests(volume)


def command(*words):
    """The program's report."""
    program = os.environ.get("TSDF_PROGRAM") or shutil.which("tsdf_fuse")
    assert program, "Set TSDF_PROGRAM to the path of the program tsdf_fuse."
    done = subprocess.run([program, *map(str, words), "--json"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def assert_same_surface(volume, expected, share=0.999):
    """Poses that went through a quaternion move by rounding, which may flip a few samples."""
    ours, theirs = volume.mesh(), expected.mesh()
    assert len(theirs.vertices) > 100
    assert abs(len(ours.vertices) / len(theirs.vertices) - 1) < 0.005
    for mesh, other in ((ours, expected), (theirs, volume)):
        found = other.query(mesh.vertices)
        seen = found.weight > 0
        assert seen.mean() > 0.5
        assert (abs(found.distance[seen]) < expected.voxel / 20).mean() >= share
    assert (ours.colors is None) == (theirs.colors is None)
    if theirs.colors is not None:
        np.testing.assert_allclose(ours.colors.mean(0), theirs.colors.mean(0), atol=1.5)


def encoded(pixels, kind="PNG"):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind, quality=95)
    return file.getvalue()


def real_data(name):
    if not os.environ.get("TSDF_TEST_DATA"):
        pytest.skip("TSDF_TEST_DATA is not set; see docs/testing.md")
    return Path(os.environ["TSDF_TEST_DATA"]) / name
