"""What a live sensor's frames need besides their arrays."""

from __future__ import annotations

from dataclasses import dataclass

from ._arrays import AnyArray


@dataclass(frozen=True, kw_only=True, eq=False)
class Calibration:
    """A depth camera's lens and its colour camera, as in the keywords of `fuse`.

    With it, `color` may have another size than `depth`.
    """

    distortion: AnyArray | None = None
    """k1, k2, p1, p2 and at most k3, k4, k5, k6, as in OpenCV."""
    fisheye: AnyArray | None = None
    """k1, k2, k3, k4."""
    depth_is_range: bool = False
    """The values are distances along the rays."""
    color_intrinsics: AnyArray | None = None
    """By default the depth camera's with its lens, scaled to the colour image."""
    color_distortion: AnyArray | None = None
    color_extrinsic: AnyArray | None = None
    """(4, 4) or (3, 4): the colour camera's pose in the depth camera's frame."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Sweep:
    """When a scan's points were measured, and how the sensor moved meanwhile."""

    point_times: AnyArray
    """(N,), after `time` or on its clock, in seconds, milli-, micro- or nanoseconds."""
    time: float
    """The time of the scan's own pose, in seconds."""
    pose_times: AnyArray
    """(M,), in seconds. Points from before the first and after the last are left out."""
    poses: AnyArray
    """(M, 4, 4) or (M, 3, 4): the sensor's poses at those times."""
