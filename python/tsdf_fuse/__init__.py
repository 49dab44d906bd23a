"""Fuses depth images and point clouds into a TSDF volume and a mesh. Lengths are metres.

    volume = tsdf_fuse.fuse("path/to/dataset")  # or Volume(voxel), and integrate_depth(...)
    volume.save_mesh("model.glb", preset="model")

fuse       reads a dataset, as the command does
Volume     takes arrays, and gives meshes, distances and pictures
Tracker    finds the poses of a live sensor
compare    says whether two volumes match, and why not
merge      adds and subtracts volumes
evaluate   scores a mesh against the true surface, and evaluate_on_frames against unfused frames
run_suite  runs regression tests, and says what got better or worse

In the signatures, AnyArray is whatever NumPy reads, or a tensor with DLPack.
"""

from . import _native
from ._analysis import (
    Comparison,
    Distances,
    Evaluation,
    FrameScores,
    Score,
    compare,
    evaluate,
    evaluate_on_frames,
    merge,
)
from ._errors import Error, FusionWarning, InputError, ResourceError
from ._fuse import fuse
from ._live import Clearance, MeshUpdates, OccupancyMap, Patch, State
from ._meshes import Photo
from ._options import Progress
from ._results import Alignment, Grid, Mesh, RayImage, Samples, SavedMesh, Texture
from ._sensors import Calibration, Sweep
from ._suites import CaseResult, Figure, SuiteResult, Trend, run_suite
from ._tracker import Tracker
from ._volume import Backend, CloudMethod, Volume, Weighting

__all__ = [
    "Alignment",
    "Backend",
    "Calibration",
    "CaseResult",
    "Clearance",
    "CloudMethod",
    "Comparison",
    "Distances",
    "Error",
    "Evaluation",
    "Figure",
    "FrameScores",
    "FusionWarning",
    "Grid",
    "InputError",
    "Mesh",
    "MeshUpdates",
    "OccupancyMap",
    "Patch",
    "Photo",
    "Progress",
    "RayImage",
    "ResourceError",
    "Samples",
    "SavedMesh",
    "Score",
    "State",
    "SuiteResult",
    "Sweep",
    "Texture",
    "Tracker",
    "Trend",
    "Volume",
    "Weighting",
    "compare",
    "evaluate",
    "evaluate_on_frames",
    "fuse",
    "merge",
    "run_suite",
]
__version__: str = _native.version

# Tracebacks and pickles then hold the public names, which will last. The others keep their
# modules, by which `inspect` finds their source.
for _type in map(globals().get, __all__):
    if isinstance(_type, type) and _type not in (Tracker, Volume):
        _type.__module__ = __name__
