import inspect
import warnings


class Error(Exception):
    """Base of the package's errors. The message names the cause and the cure."""


class InputError(Error, ValueError):
    """A file, a setting or an argument is wrong. The volume is as it was."""


class ResourceError(Error, RuntimeError):
    """The machine ran short of memory, disk or GPU, or a part was not built."""


class FusionWarning(UserWarning):
    """The work went on, but its result may not be what was meant."""


def warn(message: str) -> None:
    """Gives a FusionWarning, unless the message is empty, at the line that called the package."""
    level, frame = 1, inspect.currentframe()
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    if message:
        warnings.warn(message, FusionWarning, stacklevel=level)
