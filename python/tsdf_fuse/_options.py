"""Turns keywords into the text of the command's options, which the library checks."""

import os
from typing import Any, TypeAlias

from . import _arrays
from ._errors import InputError
from ._frames import path_bytes

Size: TypeAlias = int | str
"""A count of bytes, or a text such as "512M" or "8G"."""


def _text(value: Any, name: str) -> bytes:  # noqa: ANN401
    """The value as it would be written on the command line."""
    if isinstance(value, str | bytes | os.PathLike):
        return path_bytes(os.fsdecode(value), name)
    if isinstance(value, slice):
        parts = (value.start, value.stop, value.step)[: 2 if value.step is None else 3]
        return ":".join("" if part is None else str(part) for part in parts).encode()
    if isinstance(value, bool) or getattr(value, "dtype", None) == "bool":
        if name == "color":
            raise InputError("color: it names a folder of images. For none, pass no_color=True.")
        return str(value).encode()
    if name.endswith("topic") and isinstance(value, list | tuple):
        return b",".join(_text(topic, name) for topic in value)
    if name == "frames":
        raise InputError("frames: it is not a slice. Pass one, such as slice(0, 100, 5).")
    return ",".join(map(repr, _arrays.numbers(value, name).ravel().tolist())).encode()


def option_texts(**keywords: object) -> dict[str, bytes]:
    """The keywords that are not None, by the command's names for them."""
    return {
        name.replace("_", "-"): _text(value, name)
        for name, value in keywords.items()
        if value is not None
    }
