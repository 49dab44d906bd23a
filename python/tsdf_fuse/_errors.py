class Error(Exception):
    """Base of the package's errors. The message names the cause and the cure."""


class InputError(Error, ValueError):
    """A file, a setting or an argument is wrong. The volume is as it was."""


class ResourceError(Error, RuntimeError):
    """The machine ran short of memory, disk or GPU, or a part was not built."""


class FusionWarning(UserWarning):
    """The work went on, but its result may not be what was meant."""
