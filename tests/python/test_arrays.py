"""Whatever is passed gives the digest of the plain array, or a refusal that names it."""

import contextlib
import ctypes
import sys
import tracemalloc
import types

import numpy as np
import pytest
from scenes import CAMERA, CAMERA_MATRIX, HERE, POSE, fused_depth, fused_points, plane, slope
from tsdf_fuse import InputError, Volume, _arrays

DEPTH, COLOR = slope()
METRES = (DEPTH / 1000).astype(np.float32)
POINTS, NORMALS, POINT_COLOR = plane()


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def cropped(array):
    return np.pad(array, [(1, 2), (3, 4)] + [(0, 0)] * (array.ndim - 2))[1:-2, 3:-4]


def unaligned(array):
    return np.frombuffer(b"x" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


def in_records(array):
    records = np.zeros(len(array), [("row", array.dtype, array.shape[1:]), ("flag", "u1")])
    records["row"] = array
    return records["row"]


class OnlyDLPack:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **keywords):
        return self.array.__dlpack__(**keywords)

    def __dlpack_device__(self):
        return 1, 0


class RequiresGrad:
    requires_grad = True

    def __init__(self, array):
        self.detach = lambda: array


class ClaimsDevice(OnlyDLPack):
    """Host memory that says it is elsewhere, which is enough to be refused."""

    def __init__(self, array, device=2):
        self.array, self.device = array, device

    def __dlpack__(self, stream):
        self.stream = stream
        capsule = self.array.__dlpack__()
        pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        tensor = pointer_of(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        ctypes.c_int32.from_address(tensor + ctypes.sizeof(ctypes.c_void_p)).value = self.device
        return capsule

    def __dlpack_device__(self):
        return self.device, 0


LAYOUTS = {
    "big-endian": lambda a: a.astype(a.dtype.newbyteorder(">")),
    "column-major": np.asfortranarray,
    "rows backwards": lambda a: a[::-1].copy()[::-1],
    "last axis backwards": lambda a: a[..., ::-1].copy()[..., ::-1],
    "every other row": lambda a: a.repeat(2, 0)[::2],
    "every other column": lambda a: a.repeat(2, 1)[:, ::2],
    "cropped": cropped,
    "read-only": read_only,
    "read-only crop": lambda a: read_only(np.pad(a, 1))[(slice(1, -1),) * a.ndim],
    "unaligned": unaligned,
    "in packed records": in_records,
    "wider type": lambda a: a.astype(np.float64 if a.dtype.kind == "f" else np.int32),
    "list": lambda a: a.tolist(),
    "memoryview": memoryview,
    "nothing masked": np.ma.masked_array,
    "DLPack": OnlyDLPack,
    "requires grad": RequiresGrad,
}
layouts = pytest.mark.parametrize("lay_out", LAYOUTS.values(), ids=LAYOUTS)


@layouts
@pytest.mark.parametrize("depth", [DEPTH, METRES], ids=["uint16", "float32"])
def test_an_image_in_any_layout(lay_out, depth):
    assert fused_depth(
        lay_out(depth), lay_out(CAMERA_MATRIX), lay_out(POSE), color=lay_out(COLOR)
    ) == fused_depth(depth, color=COLOR)


@pytest.mark.filterwarnings("ignore:world_from_camera. the views disagree")
@layouts
def test_a_stack_in_any_layout(lay_out):
    cameras = np.stack([CAMERA_MATRIX, np.diag([1.25, 1.5, 1]) @ CAMERA_MATRIX])
    depths, colors = np.stack([DEPTH, DEPTH[::-1]]), np.stack([COLOR, 255 - COLOR])
    poses = np.stack([POSE, HERE])
    singly = Volume(0.02)
    for depth, camera, pose, color in zip(depths, cameras, poses, colors, strict=True):
        singly.integrate_depth(depth, camera, pose, color=color)
    stacked = fused_depth(lay_out(depths), lay_out(cameras), lay_out(poses), color=lay_out(colors))
    assert stacked == (singly.digest(), singly.color_digest())


@layouts
def test_points_in_any_layout(lay_out):
    normals = NORMALS + POINTS / 4
    assert fused_points(
        lay_out(POINTS), normals=lay_out(normals), color=lay_out(POINT_COLOR)
    ) == fused_points(POINTS, normals=normals, color=POINT_COLOR)


@layouts
def test_a_query_in_any_layout(lay_out):
    volume = Volume(0.02)
    volume.integrate_depth(DEPTH, CAMERA, HERE)
    points = volume.mesh().vertices[::50] + 0.01
    expected = volume.query(points).distance
    assert np.isfinite(expected).any()
    np.testing.assert_array_equal(volume.query(lay_out(points)).distance, expected)


@pytest.mark.parametrize("shape", [(48, 64, 1), (1, 48, 64), (1, 1, 48, 64), (1, 48, 64, 1)])
def test_axes_of_length_one_are_ignored(shape):
    expected = fused_depth(DEPTH, color=COLOR)
    assert fused_depth(DEPTH.reshape(shape), color=COLOR[None]) == expected
    assert fused_depth([DEPTH.reshape(shape[-3:])], pose=[POSE], color=COLOR) == expected


def test_repeated_rows_and_frames():
    repeated = np.broadcast_to(DEPTH[0], (2, 48, 64))
    assert fused_depth(repeated, pose=[POSE, HERE]) == fused_depth(
        repeated.copy(), pose=[POSE, HERE]
    )


def test_other_kinds_of_values():
    expected = fused_depth(DEPTH, color=COLOR)
    assert fused_depth(DEPTH, color=COLOR / 255) == expected
    assert fused_depth(DEPTH, color=np.dstack([COLOR, np.full_like(DEPTH, 255)])) == expected
    assert fused_depth(2 * DEPTH, color=COLOR, depth_scale=2000) == expected
    halves = METRES.astype(np.float16)
    assert fused_depth(halves) == fused_depth(halves.astype(np.float32))


def test_an_empty_stack_or_scan_adds_nothing():
    volume = Volume()
    volume.integrate_depth(np.empty((0, 48, 64)), CAMERA, np.empty((0, 4, 4)))
    volume.integrate_points(np.empty((0, 3)), HERE)
    assert volume.digest() == Volume().digest()


def test_plain_arrays_and_crops_are_not_copied():
    depth = np.zeros((1000, 1000), np.float32)
    color = np.zeros((1000, 1000, 3), np.uint8)
    volume = Volume()

    def peak_bytes(part):
        tracemalloc.start()
        volume.integrate_depth(depth[part], CAMERA, HERE, color=color[part])
        volume.integrate_points(depth.reshape(-1, 4)[:, :3], HERE)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert max(peak_bytes(np.s_[:]), peak_bytes(np.s_[5:, 5:])) < 1e5
    assert peak_bytes(np.s_[:, ::2]) > 1e6


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"depth": DEPTH.astype(np.uint8)}, "depth: 8 bits"),
        ({"depth": DEPTH > 0}, "depth: it is bool"),
        ({"depth": DEPTH * 1j}, "depth: it is complex"),
        ({"depth": None}, "depth: it is NoneType"),
        ({"depth": "depth.png"}, "depth: it is str"),
        ({"depth": DEPTH.astype(int) * 100}, "depth: .* 0 to 65535"),
        ({"depth": -DEPTH.astype(np.int16)}, "depth: .* 0 to 65535"),
        ({"depth": [[1.0, 2.0], [1.0]]}, "depth: NumPy cannot"),
        ({"depth": np.ma.masked_greater(DEPTH, 1100)}, "depth: its mask"),
        ({"depth": DEPTH[0]}, "depth: its shape"),
        ({"depth": DEPTH[:0]}, "depth: an image cannot be 0"),
        ({"depth": np.dstack([DEPTH] * 3)}, "depth: its shape"),
        ({"depth": [DEPTH] * 2}, "depth: .* with N poses"),
        ({"depth": [DEPTH] * 2, "pose": [POSE] * 3}, r"depth: .* \(3, H, W\)"),
        ({"depth": DEPTH, "pose": [POSE] * 48}, r"depth: .* \(48, H, W\)"),
        ({"depth": [DEPTH] * 2, "pose": [POSE] * 2, "color": COLOR}, "color: its shape"),
        ({"color": COLOR.transpose(2, 0, 1)}, "color: .* channels last"),
        ({"color": COLOR[::2, ::2]}, r"color: .* \(48, 64, 3\)"),
        ({"color": COLOR[..., 0]}, "color: its shape"),
        ({"color": COLOR.astype(np.float32)}, "color: .* 0 to 1,"),
        ({"color": COLOR * np.nan}, "color: .* 0 to 1,"),
        ({"color": COLOR.astype(np.uint16) * 257}, "color: .* 0 to 255"),
        ({"pose": POSE.T}, "row"),
        ({"pose": POSE[:2]}, "world_from_camera: its shape"),
        ({"pose": POSE * np.nan}, "world_from_camera"),
        ({"intrinsics": CAMERA_MATRIX.T}, "intrinsics: .* transposed"),
        ({"intrinsics": np.eye(5)}, "intrinsics: its shape"),
        ({"intrinsics": (0, 0, 0, 0)}, "intrinsics"),
        ({"depth_scale": 0}, "depth_scale"),
        ({"min_depth": 2, "max_depth": 1}, "range"),
        ({"depth": ClaimsDevice(METRES, device=10)}, "depth: .* neither"),
        ({"depth": ClaimsDevice(METRES.astype(np.float16))}, r"depth: it is float16.*\.float"),
        ({"depth": ClaimsDevice(METRES.T)}, r"depth\.contiguous"),
        ({"depth": ClaimsDevice(METRES[::-1])}, r"depth\.contiguous"),
        ({"depth": ClaimsDevice(METRES), "color": COLOR}, "only one is on a GPU"),
        ({"depth": ClaimsDevice(METRES), "color": ClaimsDevice(COLOR / 255)}, "must be uint8"),
    ],
)
def test_a_bad_image_is_refused(changes, words):
    with pytest.raises(InputError, match=words):
        fused_depth(**{"depth": DEPTH, **changes})


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"points": POINTS.T}, "points: its shape"),
        ({"points": np.zeros((9, 4))}, r"points\[:, :3\]"),
        ({"normals": NORMALS[1:]}, "normals: its shape"),
        ({"color": POINT_COLOR[1:]}, "color: its shape"),
        ({"normals": ClaimsDevice(NORMALS)}, "only one is on a GPU"),
    ],
)
def test_a_bad_scan_is_refused(changes, words):
    with pytest.raises(InputError, match=words):
        fused_points(**{"points": POINTS, **changes})


def test_a_gpu_tensor_is_ordered_on_the_default_stream_and_needs_a_gpu_volume():
    depth = ClaimsDevice(METRES)
    with pytest.raises(InputError, match="CPU"):
        fused_depth(depth, backend="cpu")
    assert depth.stream == 1


@pytest.mark.parametrize(("package", "switch"), [("torch", "device"), ("cupy", "Device")])
def test_a_tensor_is_taken_from_a_gpu_that_is_not_current(package, switch, monkeypatch):
    current = [0]

    @contextlib.contextmanager
    def make_current(index):
        current.append(index)
        yield
        current.pop()

    class Tensor(ClaimsDevice):
        """As PyTorch's does, it refuses to export unless its own GPU is current."""

        __module__ = package

        def __dlpack__(self, stream):
            if current[-1] != 1:
                raise BufferError("the tensor is not on the current device")
            return super().__dlpack__(stream)

        def __dlpack_device__(self):
            return 2, 1

    class UsersTensor(Tensor):
        pass

    library = types.ModuleType(package)
    library.cuda = types.SimpleNamespace(**{switch: make_current})
    library.float32, library.empty = np.float32, lambda shape, dtype: current[-1]
    monkeypatch.setitem(sys.modules, package, library)
    monkeypatch.setattr(np, "from_dlpack", lambda tensor, device: tensor.__dlpack__(None) and POSE)
    for kind in (Tensor, UsersTensor):
        assert tuple(_arrays.take(kind(METRES), "depth").shape) == METRES.shape
        np.testing.assert_array_equal(_arrays.numbers(kind(POSE), "pose"), POSE)
        assert _arrays.empty_beside(kind(METRES), (1,)) == 1
    assert current == [0]
