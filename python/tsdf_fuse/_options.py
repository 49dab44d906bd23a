"""Keywords, which follow from the library's tables of options, and progress."""

import functools
import inspect
import math
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar, cast

from . import _arrays, _native
from ._errors import InputError, warn
from ._frames import number, path_bytes

Size: TypeAlias = int | str
"""A count of bytes, or a text such as "512M" or "8G"."""


Value: TypeAlias = bool | bytes | list[float]
_Function = TypeVar("_Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Progress:
    """What a long call is doing. Times are in seconds."""

    stage: str
    """Such as "tracking", "fusing" or "texturing"."""
    done: int
    total: int
    """The steps of the stage, or 0 where they cannot be counted."""
    elapsed: float
    """The time since the stage began."""
    remaining: float | None
    """An estimate of the time that it will still take, once there is one."""


OnProgress: TypeAlias = Callable[[Progress], object] | None


@dataclass(frozen=True)
class Listener:
    """What the library talks to during a call."""

    progress: OnProgress = None
    warn = staticmethod(warn)

    def show(self, *fields: Any) -> None:  # noqa: ANN401
        if self.progress is not None:
            self.progress(Progress(*fields))


KEYWORDS = _native.keywords()


def with_keywords(table: str) -> Callable[[_Function], _Function]:
    """Puts a table's options in place of `**keywords`, in a function's signature and its help."""

    def decorate(function: _Function) -> _Function:
        own = inspect.signature(function)
        parameters = [each for each in own.parameters.values() if each.kind != each.VAR_KEYWORD]
        text = f"{inspect.getdoc(function)}\n\nKeywords:"
        for name, hint, meaning, _group in KEYWORDS[table]:
            kind = inspect.Parameter.KEYWORD_ONLY
            parameters.append(inspect.Parameter(name, kind, default=None, annotation=hint))
            meaning = re.sub(r"--([a-z-]+)", lambda flag: flag[1].replace("-", "_"), meaning)
            text += f"\n    {name}: {meaning}"
        signature = own.replace(parameters=parameters)

        @functools.wraps(function)
        def checked(*arguments: object, **keywords: object) -> object:
            for name in keywords.keys() - signature.parameters.keys():
                raise TypeError(
                    f"{function.__name__}() got an unexpected keyword argument {name!r}"
                )
            return function(*arguments, **keywords)

        vars(checked).update(__signature__=signature)
        checked.__doc__ = text
        return cast(_Function, checked)

    return decorate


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
