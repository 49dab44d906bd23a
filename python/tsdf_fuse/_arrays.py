"""Turns what users pass into arrays that the library can read, or says why it cannot."""

import sys
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import InputError
from ._native import Tensor


class SupportsDLPack(Protocol):
    def __dlpack_device__(self) -> object: ...


AnyArray: TypeAlias = ArrayLike | SupportsDLPack
# A Tensor here is in GPU memory, where nothing is converted: that would be a hidden copy.
Array: TypeAlias = NDArray[Any] | Tensor

# Numbers of the DLPack standard.
_HOST_DEVICES = (1, 3, 11)  # Plain, or pinned by CUDA or ROCm.
_CUDA_DEVICES = (2, 13)  # Plain or managed.
_LEGACY_DEFAULT_STREAM = 1

# What makes a GPU current, in each library's `cuda` module.
_GPU_SWITCHES = {"torch": "device", "cupy": "Device"}

_UNREADABLE = (TypeError, ValueError, BufferError, RuntimeError)


def _detached(value: Any) -> Any:  # noqa: ANN401
    return value.detach() if getattr(value, "requires_grad", False) else value


def _is_on_gpu(value: object, name: str) -> bool:
    if isinstance(value, np.ndarray) or not hasattr(value, "__dlpack_device__"):
        return False
    try:
        device = value.__dlpack_device__()[0]
    except _UNREADABLE:
        device = None
    if device not in _HOST_DEVICES + _CUDA_DEVICES:
        raise InputError(f"{name}: it is neither on the host nor on a CUDA GPU. Move it: .cpu().")
    return device in _CUDA_DEVICES


def _library_of(tensor: Any) -> Any:  # noqa: ANN401
    """The package of the tensor's class, or of the class of PyTorch or CuPy that it extends."""
    packages = [kind.__module__.partition(".")[0] for kind in type(tensor).__mro__]
    for package in packages:
        if package in _GPU_SWITCHES:
            return sys.modules[package]
    if hasattr(tensor, "__array_namespace__"):
        return tensor.__array_namespace__()
    return sys.modules.get(packages[0])


def _its_gpu_current(tensor: Any) -> AbstractContextManager[object]:  # noqa: ANN401
    """PyTorch exports only from the current GPU. CuPy allocates there, and waits for its stream."""
    library = _library_of(tensor)
    switch = _GPU_SWITCHES.get(getattr(library, "__name__", ""))
    if switch is None:
        return nullcontext()
    context: AbstractContextManager[object]
    context = getattr(library.cuda, switch)(tensor.__dlpack_device__()[1])
    return context


def _on_host(value: Any, name: str, kinds: str = "uif") -> NDArray[Any]:  # noqa: ANN401
    if hasattr(value, "filled") and np.ma.is_masked(value):
        raise InputError(f"{name}: its mask would be ignored. Pass {name}.filled(0).")
    try:
        only_dlpack = hasattr(value, "__dlpack__") and not hasattr(value, "__array__")
        array = np.from_dlpack(value) if only_dlpack else np.asarray(value)
    except _UNREADABLE as error:
        raise InputError(
            f"{name}: NumPy cannot read it ({error}). Pass an array of a type that NumPy has, "
            "such as float32."
        ) from error
    if array.dtype.kind not in kinds:
        found = array.dtype if array.ndim > 0 else type(value).__name__
        raise InputError(f"{name}: it is {found}. Pass an array of integers or floats.")
    return array


def take(value: AnyArray, name: str, kinds: str = "uif") -> Array:
    """The array where it lies."""
    source = _detached(value)
    if not _is_on_gpu(source, name):
        return _on_host(source, name, kinds)
    try:
        # This makes that stream wait for the producer's work. The library waits for that stream.
        with _its_gpu_current(source):
            return Tensor(source.__dlpack__(stream=_LEGACY_DEFAULT_STREAM))
    except _UNREADABLE as error:
        raise InputError(f"{name}: DLPack cannot hand it over ({error}).") from error


def numbers(value: AnyArray, name: str) -> NDArray[np.float64]:
    """A few numbers, such as a pose, which are fetched if they are on a GPU."""
    source = _detached(value)
    if _is_on_gpu(source, name):
        try:
            with _its_gpu_current(source):
                source = np.from_dlpack(source, device="cpu")
        except _UNREADABLE as error:
            raise InputError(f"{name}: it is on a GPU. Move it to the host: .cpu().") from error
    return _on_host(source, name).astype(np.float64, order="C", copy=False)


def _require_gpu_type(tensor: Tensor, name: str, *types: str, cure: str) -> Tensor:
    if tensor.dtype not in types:
        raise InputError(
            f"{name}: it is {tensor.dtype}, and on a GPU it must be {' or '.join(types)}. "
            f"Convert it first: {cure}."
        )
    return tensor


def _require_within(array: NDArray[Any], name: str, most: int, cure: str) -> None:
    if array.size > 0 and not (array.min() >= 0 and array.max() <= most):
        raise InputError(
            f"{name}: as {array.dtype.name} its values must be from 0 to {most}, but they go from "
            f"{array.min():g} to {array.max():g}. {cure}"
        )


def as_floats(array: Array, name: str) -> Array:
    if isinstance(array, Tensor):
        return _require_gpu_type(array, name, "float32", cure=".float()")
    if array.dtype == np.float32:
        return array
    with np.errstate(over="ignore"):  # Infinity is no reading, and nor was so large a number.
        return array.astype(np.float32, order="C")


def as_depths(array: Array, name: str) -> Array:
    if isinstance(array, Tensor):
        cure = ".float() for metres, .to(torch.uint16) for millimetres"
        return _require_gpu_type(array, name, "float32", "uint16", cure=cure)
    if array.dtype.kind == "f":
        return as_floats(array, name)
    if array.itemsize == 1:
        raise InputError(f"{name}: 8 bits cannot hold depths. Use the raw image, not a preview.")
    if not np.can_cast(array.dtype, np.uint16):
        _require_within(array, name, 65535, "Pass floats, with a depth_scale.")
    return array.astype(np.uint16, copy=False)


def as_bytes(array: Array, name: str) -> Array:
    """Floats from 0 to 1 become 0 to 255."""
    if isinstance(array, Tensor):
        return _require_gpu_type(array, name, "uint8", cure=f"(255 * {name}).round().byte()")
    if array.dtype.kind == "f":
        _require_within(array, name, 1, "Clip them, or pass uint8.")
        return np.rint(array.astype(np.float32, copy=False) * 255).astype(np.uint8)
    if array.dtype != np.uint8:
        _require_within(array, name, 255, "Scale them to 8 bits.")
    return array.astype(np.uint8, copy=False)


def as_mask(array: Array, name: str) -> Array:
    if isinstance(array, Tensor):
        return _require_gpu_type(array, name, "bool8", "uint8", cure=f"{name} != 0")
    return array if array.itemsize == 1 else array != 0


def empty_beside(tensor: Any, shape: tuple[int, ...]) -> Any:  # noqa: ANN401
    """Floats on the tensor's GPU, from its own library, which then knows when to free them."""
    library = _library_of(tensor)
    with _its_gpu_current(tensor):
        return getattr(tensor, "new_empty", library.empty)(shape, dtype=library.float32)


def as_integers(floats: Any) -> Any:  # noqa: ANN401
    """The same memory as 32-bit integers."""
    return floats.view(_library_of(floats).int32)


def _has_plain_rows(array: Array, row_axis: int) -> bool:
    shape, strides, row_bytes = array.shape, array.strides, array.itemsize
    for axis in range(len(shape) - 1, row_axis, -1):
        if shape[axis] > 1 and strides[axis] != row_bytes:
            return False
        row_bytes *= shape[axis]
    return shape[row_axis] <= 1 or strides[row_axis] >= row_bytes


def in_rows(array: Array, name: str, row_axis: int) -> Tensor:
    """There may be gaps between the rows, as in a crop, but not inside one."""
    if isinstance(array, Tensor):
        if 0 not in array.shape and not _has_plain_rows(array, row_axis):
            raise InputError(
                f"{name}: its rows are not contiguous (shape {array.shape}, strides "
                f"{array.strides} bytes), and on a GPU they must be. Pass {name}.contiguous()."
            )
        return array
    is_aligned = array.flags.aligned and not any(step % array.itemsize for step in array.strides)
    return Tensor(array if is_aligned and _has_plain_rows(array, row_axis) else array.copy())


def as_gpu_points(tensor: Tensor, name: str) -> Tensor:
    _require_gpu_type(tensor, name, "float32", "float64", cure=".float()")
    sides = zip(reversed(tensor.shape), reversed(tensor.strides), strict=True)
    step = tensor.itemsize
    for side, stride in sides:
        if side > 1 and stride != step and 0 not in tensor.shape:
            raise InputError(f"{name}: on a GPU they must be contiguous. Pass {name}.contiguous().")
        step *= side
    return tensor


def require_same_memory(array: Array, name: str, main: Array, main_name: str) -> None:
    if isinstance(array, Tensor) != isinstance(main, Tensor):
        raise InputError(f"{name} and {main_name}: only one is on a GPU. Move them to one place.")
