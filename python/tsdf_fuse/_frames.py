"""Checks the shapes of frames and cameras, and hands frames to the library."""

import math
import operator
import os
from collections.abc import Sequence
from typing import Any, SupportsFloat, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _arrays, _native
from ._arrays import AnyArray, Array
from ._errors import InputError
from ._sensors import Calibration, Sweep

PathLike: TypeAlias = str | os.PathLike[str]


def path_bytes(path: PathLike, name: str) -> bytes:
    text = os.fsencode(path)
    if b"\0" in text:
        raise InputError(f"{name}: {path!r} holds a null character. Check the path.")
    return text


def number(value: SupportsFloat, name: str) -> float:
    if isinstance(value, bool) or not hasattr(value, "__float__"):
        raise TypeError(f"{name} must be a number, not {type(value).__name__}")
    return float(value)


def positive_or_default(value: SupportsFloat | None, name: str) -> float:
    """For the library, 0 is what stands for the default."""
    if value is not None and not 0 < number(value, name) < math.inf:
        raise InputError(f"{name}: {value} is not a finite number above 0. None is the default.")
    return 0.0 if value is None else float(value)


def image_side(value: SupportsIndex, name: str) -> int:
    if not 0 < operator.index(value) < 2**31:
        raise InputError(f"{name}: an image cannot be {value} pixels across. Check its size.")
    return operator.index(value)


def _refuse_shape(name: str, shape: tuple[int, ...], expected: str) -> InputError:
    return InputError(f"{name}: its shape is {shape}. Pass {expected}.")


def box(value: AnyArray | None, name: str) -> list[float]:
    """The least corner and then the greatest, or nothing for None."""
    if value is None:
        return []
    corners = _arrays.numbers(value, name)
    if corners.shape not in ((6,), (2, 3)):
        raise _refuse_shape(name, corners.shape, "(x0, y0, z0, x1, y1, z1)")
    return [float(corner) for corner in corners.flat]


def pose(value: AnyArray, name: str, *, may_stack: bool = False) -> NDArray[np.float64]:
    matrix = _arrays.numbers(value, name)
    if matrix.shape[-2:] not in ((4, 4), (3, 4)) or matrix.ndim > 2 + may_stack:
        stack = ", or N of them" if may_stack else ""
        raise _refuse_shape(name, matrix.shape, f"(4, 4) or (3, 4){stack}")
    if matrix.shape[-2] == 3:
        last_row = np.broadcast_to([0.0, 0, 0, 1], (*matrix.shape[:-2], 1, 4))
        return np.concatenate([matrix, last_row], axis=-2)
    return np.require(matrix, requirements=("A",))


def intrinsics(value: AnyArray, stacked: int | None = None) -> NDArray[np.float64]:
    """Rows of fx, fy, cx and cy: one for all frames, or one for each."""
    given = _arrays.numbers(value, "intrinsics")
    if given.shape == (4,):
        return given[None].copy()
    if given.shape in ((4, 4), (stacked, 4, 4)):
        if given[..., :3, 3].any() or (given[..., 3, :] != (0, 0, 0, 1)).any():
            raise InputError(
                "intrinsics: a 4x4 matrix must be the 3x3 one, padded from the identity. Check "
                "whether it is a pose or a projection."
            )
        given = given[..., :3, :3]
    if given.shape not in ((3, 3), (stacked, 3, 3)):
        each = "" if stacked is None else f", or ({stacked}, 3, 3)"
        raise _refuse_shape(
            "intrinsics", given.shape, f"(fx, fy, cx, cy) or a 3x3 or 4x4 matrix{each}"
        )
    rows = []
    for fx, skew, cx, below, fy, cy, *last in given.reshape(-1, 9).tolist():
        if [skew, below, *last] != [0, 0, 0, 0, 1]:
            raise InputError(
                "intrinsics: the matrix must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]]. Check "
                "whether it is transposed, or has skew."
            )
        rows.append((fx, fy, cx, cy))
    return np.array(rows).reshape(-1, 4)


def _row_axis(shape: tuple[int, ...], stacked: int | None) -> int:
    """The poses say whether this is a stack. Any other axis beyond height and width must be 1."""
    if stacked is None and len(shape) == 4 and shape[0] == 1:
        stacked = 1
    first = 0 if stacked is None else 1
    image = shape[first:]
    if stacked is None or shape[:1] == (stacked,):
        if len(image) == 2 or (len(image) == 3 and image[2] == 1):
            return first
        if len(image) == 3 and image[0] == 1:
            return first + 1
    if stacked is None:
        raise _refuse_shape("depth", shape, "(H, W) with one pose, or (N, H, W) with N poses")
    raise _refuse_shape("depth", shape, f"({stacked}, H, W), an image for each pose")


def _colors(
    value: AnyArray, size: tuple[int, ...], stacked: int | None, main: Array, main_name: str
) -> _native.Tensor:
    color = _arrays.take(value, "color")
    pixels = size if stacked is None else (stacked, *size)
    may_be = (size, (1, *size)) if stacked in (None, 1) else (pixels,)
    if color.shape[:-1] not in may_be or color.shape[-1] not in (3, 4):
        raise _refuse_shape("color", color.shape, f"{(*pixels, 3)}, RGB with the channels last")
    _arrays.require_same_memory(color, "color", main, main_name)
    row_axis = len(color.shape) - len(size) - 1
    return _arrays.in_rows(_arrays.as_bytes(color, "color"), "color", row_axis)


def _confidence(value: AnyArray, depth: Array, row_axis: int) -> _native.Tensor:
    shares = _arrays.take(value, "confidence")
    if shares.shape != depth.shape:
        raise _refuse_shape("confidence", shares.shape, f"{depth.shape}, as for depth")
    _arrays.require_same_memory(shares, "confidence", depth, "depth")
    return _arrays.in_rows(_arrays.as_bytes(shares, "confidence"), "confidence", row_axis)


def _mask(value: AnyArray, depth: Array, row_axis: int) -> _native.Tensor:
    mask = _arrays.take(value, "mask", "buif")
    size = depth.shape[row_axis : row_axis + 2]
    if mask.shape not in (depth.shape, size):
        raise _refuse_shape("mask", mask.shape, f"{depth.shape} as for depth, or {size} for all")
    _arrays.require_same_memory(mask, "mask", depth, "depth")
    return _arrays.in_rows(
        _arrays.as_mask(mask, "mask"), "mask", 0 if mask.shape == size else row_axis
    )


def names(given: str | Sequence[str], count: int) -> list[str]:
    listed = [given] if isinstance(given, str) else [str(each) for each in given]
    if len(listed) != count:
        raise InputError(f"name: there are {len(listed)} for {count} images. Pass one for each.")
    return listed


def _lens(value: AnyArray | None, name: str, most: int = 8) -> NDArray[np.float64]:
    terms = np.zeros(0) if value is None else _arrays.numbers(value, name).ravel()
    if len(terms) > most:
        raise InputError(f"{name}: there are {len(terms)} terms. Pass at most {most}.")
    return np.pad(terms, (0, 8 - len(terms)))


def _calibrate(batch: _native.Images, given: Calibration, color_size: tuple[int, ...]) -> None:
    if given.distortion is not None and given.fisheye is not None:
        raise InputError("distortion and fisheye both describe the lens. Keep one.")
    is_fisheye = given.fisheye is not None
    lens = _lens(given.fisheye, "fisheye", 4) + _lens(given.distortion, "distortion")
    batch.set_lens(lens, is_fisheye, bool(given.depth_is_range))
    batch.set_color_camera(
        color_size[0],
        color_size[1],
        np.zeros(4) if given.color_intrinsics is None else intrinsics(given.color_intrinsics)[0],
        _lens(given.color_distortion, "color_distortion"),
        pose(
            np.eye(4) if given.color_extrinsic is None else given.color_extrinsic, "color_extrinsic"
        ),
    )


def _set_sweep(scan: _native.Cloud, sweep: Sweep, count: int) -> None:
    times = _arrays.numbers(sweep.point_times, "point_times")
    if times.shape != (count,):
        raise _refuse_shape("point_times", times.shape, f"({count},), one for each point")
    poses = pose(sweep.poses, "poses", may_stack=True).reshape(-1, 4, 4)
    pose_times = _arrays.numbers(sweep.pose_times, "pose_times")
    if pose_times.shape != (len(poses),) or len(poses) < 2:
        raise _refuse_shape("pose_times", pose_times.shape, "one for each of two or more poses")
    scan.set_sweep(times, number(sweep.time, "time"), pose_times, poses)


def images(
    depth: AnyArray,
    camera: AnyArray,
    world_from_camera: AnyArray,
    color: AnyArray | None,
    depth_scale: float | None,
    min_depth: float,
    max_depth: float | None,
    drop_edges: bool = False,
    confidence: AnyArray | None = None,
    mask: AnyArray | None = None,
    calibration: Calibration | None = None,
    noise: float | None = None,
) -> _native.Images:
    poses = pose(world_from_camera, "world_from_camera", may_stack=True)
    stacked = len(poses) if poses.ndim == 3 else None
    depths = _arrays.take(depth, "depth")
    axis = _row_axis(depths.shape, stacked)
    size = tuple(image_side(side, "depth") for side in depths.shape[axis : axis + 2])
    color_size = size
    if calibration is not None and color is not None:
        sides = _arrays.take(color, "color").shape[-3:-1]
        color_size = tuple(image_side(side, "color") for side in sides) if len(sides) == 2 else size
    batch = _native.images(
        _arrays.in_rows(_arrays.as_depths(depths, "depth"), "depth", axis),
        axis,
        None if color is None else _colors(color, color_size, stacked, depths, "depth"),
        None if confidence is None else _confidence(confidence, depths, axis),
        None if mask is None else _mask(mask, depths, axis),
        intrinsics(camera, stacked),
        poses.reshape(-1, 4, 4),
        positive_or_default(depth_scale, "depth_scale"),
        number(min_depth, "min_depth"),
        math.inf if max_depth is None else number(max_depth, "max_depth"),
        bool(drop_edges),
        positive_or_default(noise, "noise"),
    )
    if calibration is not None:
        _calibrate(batch, calibration, color_size)
    return batch


def cloud(
    points: AnyArray,
    world_from_sensor: AnyArray,
    normals: AnyArray | None,
    color: AnyArray | None,
    min_depth: float,
    max_depth: float | None,
    sweep: Sweep | None = None,
) -> _native.Cloud:
    xyz = _arrays.take(points, "points")
    if len(xyz.shape) != 2 or xyz.shape[1] != 3:
        raise _refuse_shape("points", xyz.shape, "(N, 3), such as points[:, :3]")
    directions = None
    if normals is not None:
        given = _arrays.take(normals, "normals")
        if given.shape != xyz.shape:
            raise _refuse_shape("normals", given.shape, f"{xyz.shape}, one for each point")
        _arrays.require_same_memory(given, "normals", xyz, "points")
        directions = _arrays.in_rows(_arrays.as_floats(given, "normals"), "normals", 0)
    scan = _native.cloud(
        _arrays.in_rows(_arrays.as_floats(xyz, "points"), "points", 0),
        directions,
        None if color is None else _colors(color, xyz.shape[:1], None, xyz, "points"),
        pose(world_from_sensor, "world_from_sensor"),
        number(min_depth, "min_depth"),
        math.inf if max_depth is None else number(max_depth, "max_depth"),
    )
    if sweep is not None:
        _set_sweep(scan, sweep, xyz.shape[0])
    return scan


def query_points(value: AnyArray, width: int) -> tuple[_native.Tensor, _native.Tensor, Any]:
    """The points with no gaps, room for `width` floats for each, and that room in their shape."""
    points = _arrays.take(value, "points")
    if points.shape[-1:] != (3,):
        raise _refuse_shape("points", points.shape, "(..., 3)")
    shape = points.shape[:-1]
    if not isinstance(points, _native.Tensor):
        kind = np.float32 if points.dtype == np.float32 else np.float64
        flat = np.require(points.reshape(-1, 3), kind, ("C", "A"))
        room = np.empty((len(flat), width), np.float32)
        return _native.Tensor(flat), _native.Tensor(room), room.reshape(*shape, width)
    answers = _arrays.empty_beside(value, (math.prod(shape), width))
    on_gpu = _arrays.take(answers, "points")
    assert isinstance(on_gpu, _native.Tensor)
    return _arrays.as_gpu_points(points, "points"), on_gpu, answers.reshape(*shape, width)
