"""Turns keywords into the values of the library's options, which it checks."""

import math
import os
from typing import Any, TypeAlias

from . import _arrays
from ._errors import InputError
from ._frames import number, path_bytes

Size: TypeAlias = int | str
"""A count of bytes, or a text such as "512M" or "8G"."""


Value: TypeAlias = bool | bytes | list[float]


def _value(value: Any, name: str) -> Value:  # noqa: ANN401
    if isinstance(value, str | bytes | os.PathLike):
        return path_bytes(os.fsdecode(value), name)
    if isinstance(value, slice):
        parts = (value.start, value.stop, value.step)[: 2 if value.step is None else 3]
        return [math.nan if part is None else number(part, name) for part in parts]
    if isinstance(value, bool) or getattr(value, "dtype", None) == "bool":
        if name == "color":
            raise InputError("color: it names a folder of images. For none, pass no_color=True.")
        return bool(value)
    if name.endswith("topic") and isinstance(value, list | tuple):
        return ",".join(value).encode()
    if name == "frames":
        raise InputError("frames: it is not a slice. Pass one, such as slice(0, 100, 5).")
    return [float(each) for each in _arrays.numbers(value, name).ravel()]


def option_values(**keywords: object) -> dict[str, Value]:
    """The keywords that are not None, by the command's names for them."""
    return {
        name.replace("_", "-"): _value(value, name)
        for name, value in keywords.items()
        if value is not None
    }
