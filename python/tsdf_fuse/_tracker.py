from __future__ import annotations

from typing import NoReturn, final

import numpy as np

from . import _arrays, _frames, _native
from ._arrays import AnyArray
from ._errors import InputError
from ._options import option_values
from ._results import Alignment
from ._sensors import Calibration
from ._volume import Backend


def _odometry(pose: AnyArray | None) -> _native.Tensor | None:
    if pose is None:
        return None
    return _native.Tensor(np.ascontiguousarray(_frames.pose(pose, "odometry"), np.float64))


@final
class Tracker:
    """Finds the poses of one sensor's frames as they come, by aligning each to those before it.

    Its settings follow the data, and its memory is bounded. It closes no loops. To build a model,
    fuse the frames that are not lost into a Volume. After a lost frame, just go on: it looks for a
    place that it knows.
    """

    __slots__ = ("_first_pose", "_native")

    def __init__(self, *, first_pose: AnyArray | None = None, backend: Backend = "auto") -> None:
        """The first frame that is not lost gets `first_pose`, by default the identity."""
        start = np.eye(4) if first_pose is None else first_pose
        self._first_pose = _frames.pose(start, "first_pose").copy()
        self._native = _native.tracker(option_values(backend=backend))

    def track_depth(
        self,
        depth: AnyArray,
        intrinsics: AnyArray,
        *,
        color: AnyArray | None = None,
        depth_scale: float | None = None,
        min_depth: float = 0.0,
        max_depth: float | None = None,
        calibration: Calibration | None = None,
        odometry: AnyArray | None = None,
    ) -> Alignment:
        """Takes the next image, with arguments as for `Volume.integrate_depth`.

        Args:
            odometry: (4, 4), the sensor's pose from wheels or an IMU, in any world that is right
                from one frame to the next. Its motion is the first guess, and holds what the
                surface does not, as along a bare corridor.
        """
        frame = (depth, intrinsics, self._first_pose, color, depth_scale, min_depth, max_depth)
        image = _frames.images(*frame, calibration=calibration)
        return Alignment._of(*self._native.track_depth(image, _odometry(odometry)))

    def track_points(
        self,
        points: AnyArray,
        *,
        phases: AnyArray | None = None,
        min_depth: float = 0.0,
        max_depth: float | None = None,
        odometry: AnyArray | None = None,
    ) -> Alignment:
        """Takes the next scan, with arguments as for `Volume.integrate_points`.

        Args:
            phases: (N,), each point's time after that of the pose, in units of the time between
                scans. The motion during the sweep is then allowed for.
            odometry: as for `track_depth`.
        """
        cloud = _frames.cloud(points, self._first_pose, None, None, min_depth, max_depth)
        shares = None
        if phases is not None:
            given = _arrays.numbers(phases, "phases").astype(np.float32)
            if given.shape != _arrays.take(points, "points").shape[:1]:
                raise InputError(f"phases: its shape is {given.shape}. Pass one for each point.")
            shares = _native.Tensor(given)
        return Alignment._of(*self._native.track_points(cloud, shares, _odometry(odometry)))

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Tracker cannot be copied or pickled.")
