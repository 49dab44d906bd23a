"""Fuses posed depth images and point clouds into a TSDF volume and a mesh."""

from . import _native
from ._errors import Error, FusionWarning, InputError, ResourceError
from ._fuse import fuse
from ._results import Mesh, RayImage, Samples
from ._volume import Volume

__all__ = [
    "Error",
    "FusionWarning",
    "InputError",
    "Mesh",
    "RayImage",
    "ResourceError",
    "Samples",
    "Volume",
    "fuse",
]
__version__: str = _native.version

# Tracebacks and pickles then hold the public names, which will last.
for _name in __all__:
    globals()[_name].__module__ = __name__
