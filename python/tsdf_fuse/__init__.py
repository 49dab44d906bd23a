"""Fuses depth images and point clouds into a TSDF volume and a mesh."""

from . import _native
from ._errors import Error, FusionWarning, InputError, ResourceError
from ._fuse import fuse
from ._meshes import Photo
from ._results import Alignment, Mesh, RayImage, Samples, SavedMesh, Texture
from ._tracker import Tracker
from ._volume import Backend, CloudMethod, Volume, Weighting

__all__ = [
    "Alignment",
    "Backend",
    "CloudMethod",
    "Error",
    "FusionWarning",
    "InputError",
    "Mesh",
    "Photo",
    "RayImage",
    "ResourceError",
    "Samples",
    "SavedMesh",
    "Texture",
    "Tracker",
    "Volume",
    "Weighting",
    "fuse",
]
__version__: str = _native.version

# Tracebacks and pickles then hold the public names, which will last. The others keep their
# modules, by which `inspect` finds their source.
for _type in map(globals().get, __all__):
    if isinstance(_type, type) and _type not in (Tracker, Volume):
        _type.__module__ = __name__
