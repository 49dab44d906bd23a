from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Literal

from . import _native
from ._arrays import AnyArray
from ._errors import InputError, warn
from ._frames import PathLike, path_bytes
from ._meshes import Preset
from ._options import Size, option_values
from ._volume import Backend, CameraAxes, CloudMethod, Volume, Weighting


def fuse(
    dataset: PathLike | Sequence[PathLike],
    *,
    voxel: float | None = None,
    truncation: float | None = None,
    weighting: Weighting | None = None,
    cloud_method: CloudMethod | None = None,
    region: AnyArray | None = None,
    reference_depth: float | None = None,
    free_space: bool | None = None,
    carve: bool | None = None,
    min_depth: float | None = None,
    max_depth: float | None = None,
    frames: slice | None = None,
    no_color: bool | None = None,
    skip_bad_frames: bool | None = None,
    poses: PathLike | None = None,
    track: bool | None = None,
    track_if_needed: bool | None = None,
    refine: bool | None = None,
    save_poses: PathLike | None = None,
    invert_poses: bool | None = None,
    pose_scale: float | None = None,
    camera_axes: CameraAxes | None = None,
    quaternion_order: Literal["xyzw", "wxyz"] | None = None,
    extrinsic: PathLike | AnyArray | None = None,
    time_offset: float | None = None,
    max_time_gap: float | None = None,
    depth_scale: float | None = None,
    intrinsics: PathLike | AnyArray | None = None,
    distortion: AnyArray | None = None,
    fisheye: AnyArray | None = None,
    depth_is_range: bool | None = None,
    drop_edges: bool | None = None,
    masks: PathLike | None = None,
    confidence: PathLike | None = None,
    min_confidence: float | None = None,
    full_confidence: float | None = None,
    color: PathLike | None = None,
    color_intrinsics: PathLike | AnyArray | None = None,
    color_distortion: AnyArray | None = None,
    color_extrinsic: PathLike | AnyArray | None = None,
    cloud_frame: Literal["sensor", "world", "viewpoint"] | None = None,
    sensor_position: AnyArray | None = None,
    view_direction: AnyArray | None = None,
    deskew: bool | None = None,
    time_range: slice | str | None = None,
    topic: str | Sequence[str] | None = None,
    color_topic: str | Sequence[str] | None = None,
    pose_topic: str | None = None,
    world_frame: str | None = None,
    body_frame: str | None = None,
    backend: Backend | None = None,
    threads: int | None = None,
    config: PathLike | None = None,
    preset: Preset | None = None,
    memory: Size | None = None,
    gpu_memory: Size | None = None,
    scratch: PathLike | None = None,
) -> Volume:
    """Fuses one dataset or several, as the command `tsdf_fuse` does, to the same digest.

    The keywords are the command's options. What is None comes from the `config` file, the
    `preset`, the dataset's own tsdf_fuse.yaml and its layout, in that order. Skipped frames and
    doubtful poses give a FusionWarning. For no limit on the range, pass max_depth=math.inf.
    `memory`, `gpu_memory` and `scratch` are as for Volume, and stay with the result.
    """
    keywords = dict(locals())
    del keywords["dataset"]
    options = option_values(**keywords)
    paths = [dataset] if isinstance(dataset, str | bytes | os.PathLike) else dataset
    datasets = [path_bytes(path, "dataset") for path in paths]
    if not datasets:
        raise InputError("dataset: the list is empty. Pass a path, or several.")
    return Volume._adopt(*_native.fuse(datasets, options, warn))
