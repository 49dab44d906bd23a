"""Comparing and merging volumes, and scoring meshes."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _arrays, _native
from ._arrays import AnyArray
from ._errors import InputError
from ._frames import PathLike, path_bytes
from ._fuse import dataset_paths
from ._options import KEYWORDS, Listener, OnProgress, Size, option_values, with_keywords
from ._results import Mesh
from ._volume import Backend, Volume

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._keyword_types import Compare, Evaluate, EvaluateOnFrames


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """How two volumes differ. It is true if they match, so `assert result, result` says why not.

    passed, failure   whether they match within the limits, and if not, why not
    equal             whether they would also match with no limits
    causes            how the settings and frames differ, from a to b
    changed           the voxels in both that differ at all
    max, rms, ...     of the differences in distance, in metres
    worst             the centres of the voxels that differ most
    """

    passed: bool
    equal: bool
    failure: str
    causes: list[str]
    voxels_in_both: int
    only_in_a: int
    only_in_b: int
    changed: int
    over_tolerance: int
    changed_weights: int
    changed_colors: int
    max: float
    rms: float
    median: float
    p95: float
    p99: float
    worst: list[tuple[float, float, float]]

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        finding = self.failure or ("equal" if self.equal else "within the limits")
        return f"{finding}. Why: {'; '.join(self.causes)}" if self.causes else finding


@dataclass(frozen=True)
class Distances:
    """From the samples of one side to the other side, in metres."""

    mean: float
    median: float
    p95: float
    samples: int


@dataclass(frozen=True)
class Score:
    """The shares of the mesh and of the reference within a threshold, and their harmonic mean."""

    threshold: float
    precision: float
    recall: float
    f_score: float


@dataclass(frozen=True, eq=False, kw_only=True)
class Evaluation:
    """How near a mesh is to the true surface.

    accuracy             from the mesh to the reference
    completeness         from the reference to the mesh
    chamfer              the mean of their means
    normal_consistency   the mean absolute cosine between normals; None if a side has none
    scores               one for each threshold
    reference_from_mesh  (4, 4), what `align` did to the mesh
    """

    accuracy: Distances
    completeness: Distances
    chamfer: float
    normal_consistency: float | None
    scores: list[Score]
    reference_from_mesh: NDArray[np.float64]

    @property
    def f_score(self) -> float:
        """That of the first threshold."""
        return self.scores[0].f_score


@dataclass(frozen=True, kw_only=True)
class FrameScores:
    """How well a mesh explains frames that were not fused. What the frames cannot tell is None.

    within     the share of the depth readings that the mesh meets within the threshold
    small      the same on small things near the camera
    floaters   the share for which it lies over 5 thresholds in front
    hit        the share whose rays meet it at all, and their `median` distance from it
    precision  the share of the mesh within 2 thresholds of a scan's return
    recall     the share of the held-out returns within one threshold of the mesh
    detail     the correlation of its colours' fine structure with the photos'
    psnr       against the photos, in decibels
    """

    frames: int
    threshold: float
    within: float | None = None
    small: float | None = None
    floaters: float | None = None
    hit: float | None = None
    median: float | None = None
    precision: float | None = None
    recall: float | None = None
    detail: float | None = None
    psnr: float | None = None


def _side(value: Volume | PathLike, name: str) -> _native.Volume | bytes:
    return value._native if isinstance(value, Volume) else path_bytes(value, name)


@with_keywords("Compare")
def compare(
    a: Volume | PathLike,
    b: Volume | PathLike,
    *,
    progress: OnProgress = None,
    **keywords: Unpack[Compare],
) -> Comparison:
    """Compares two volumes, .tsdf files or grid files, and says why they differ.

    With none of `tolerance`, `max_over` and `max_unmatched`, every sum of distance, weight and
    colour must be equal.
    """
    sides = _side(a, "a"), _side(b, "b")
    return Comparison(**_native.compare(*sides, option_values(**keywords), Listener(progress)))


def merge(
    volumes: Sequence[Volume | PathLike],
    *,
    subtract: Sequence[Volume | PathLike] = (),
    backend: Backend = "auto",
    memory: Size | None = None,
    gpu_memory: Size | None = None,
    scratch: PathLike | None = None,
    progress: OnProgress = None,
) -> Volume:
    """A new volume with the frames of `volumes`, less those of `subtract`. Both are exact.

    Raises InputError unless their settings agree. The other keywords are as for Volume.
    """
    for name, given in (("volumes", volumes), ("subtract", subtract)):
        if isinstance(given, str | bytes | os.PathLike | Volume):
            raise TypeError(f"{name} must be a list, such as [a, b]")
    options = option_values(backend=backend, memory=memory, gpu_memory=gpu_memory, scratch=scratch)
    added = [_side(each, "volumes") for each in volumes]
    less = [_side(each, "subtract") for each in subtract]
    return Volume._adopt(_native.merge(added, less, options, Listener(progress)))


def _surface(value: Any, name: str) -> bytes | tuple[NDArray[Any], ...]:  # noqa: ANN401
    if isinstance(value, str | bytes | os.PathLike):
        return path_bytes(os.fsdecode(value), name)

    def rows(array: AnyArray) -> NDArray[np.float64]:
        numbers = _arrays.numbers(array, name)
        if numbers.size > 0 and numbers.shape[1:] != (3,):
            raise InputError(f"{name}: an array has the shape {numbers.shape}. Pass (N, 3).")
        return numbers.reshape(-1, 3)

    triangles = rows(
        getattr(value, "triangles", ()) if not hasattr(value, "faces") else value.faces
    )
    if (triangles < 0).any():
        raise InputError(f"{name}: a triangle has a negative index. Count vertices from 0.")
    vertices = rows(getattr(value, "vertices", getattr(value, "points", value)))
    normals = rows(getattr(value, "normals", ()))
    colors = value.colors if isinstance(value, Mesh) and value.colors is not None else ()
    return (
        vertices,
        normals.astype(np.float32),
        triangles.astype(np.uint32),
        rows(colors).astype(np.uint8),
    )


@with_keywords("Evaluate")
def evaluate(
    mesh: Mesh | PathLike | AnyArray,
    reference: Mesh | PathLike | AnyArray,
    *,
    progress: OnProgress = None,
    **keywords: Unpack[Evaluate],
) -> Evaluation:
    """Scores a mesh against the true surface.

    Either side is a file, (N, 3) points, a Mesh, or a mesh or cloud of Open3D or trimesh.
    """
    for name, _hint, _help, group in KEYWORDS["Evaluate"]:
        if name in keywords and group.startswith("Reading") and not keywords.get("visible_from"):
            raise TypeError(f"evaluate() takes the keyword {name!r} only with visible_from")
    sides = _surface(mesh, "mesh"), _surface(reference, "reference")
    found = _native.evaluate(*sides, option_values(**keywords), Listener(progress))
    accuracy, completeness, chamfer, normals, scores, rows = found
    return Evaluation(
        accuracy=Distances(*accuracy),
        completeness=Distances(*completeness),
        chamfer=chamfer,
        normal_consistency=normals,
        scores=[Score(*score) for score in scores],
        reference_from_mesh=np.array(rows).reshape(4, 4),
    )


@with_keywords("EvaluateOnFrames")
def evaluate_on_frames(
    mesh: Mesh | PathLike,
    dataset: PathLike | Sequence[PathLike],
    *,
    progress: OnProgress = None,
    **keywords: Unpack[EvaluateOnFrames],
) -> FrameScores:
    """Scores a mesh against the frames that `hold_out` leaves unfused, or else all of a dataset.

    The mesh must be in the frame of the dataset's poses. To score a texture, pass its file.
    """
    if isinstance(mesh, Mesh) and mesh.texture is not None:
        raise InputError("mesh: a texture is scored from a file. Save it as .glb, and pass that.")
    arguments = _surface(mesh, "mesh"), dataset_paths(dataset), option_values(**keywords)
    return FrameScores(**_native.evaluate_on_frames(*arguments, Listener(progress)))
