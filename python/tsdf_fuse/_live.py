"""What a robot asks of a volume that keeps changing."""

from dataclasses import dataclass
from enum import IntEnum
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _frames, _native
from ._arrays import AnyArray
from ._errors import InputError
from ._frames import PathLike, number, path_bytes

PatchKey: TypeAlias = tuple[int, int, int]


class State(IntEnum):
    """What is known of a point. Open air is FREE only in a volume with `free_space`."""

    UNKNOWN = 0
    FREE = 1
    OCCUPIED = 2


@dataclass(frozen=True, eq=False, kw_only=True)
class Clearance:
    """How far some points are from the nearest surface, in a straight line."""

    distance: NDArray[np.float32]
    """(...), in metres: negative inside an obstacle, and within plus or minus `max_distance`."""
    gradient: NDArray[np.float32]
    """(..., 3), the way out. Its length is about 1, and 0 where the distance is cut off."""
    state: NDArray[np.int32]
    """(...), the values of State."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Patch:
    """The triangles of one block of 8x8x8 voxels. The arrays are as in Mesh."""

    vertices: NDArray[np.float64]
    triangles: NDArray[np.int32]
    normals: NDArray[np.float32]
    colors: NDArray[np.uint8]
    """Grey where no frame had colour."""


@dataclass(frozen=True, eq=False, kw_only=True)
class MeshUpdates:
    """A patch's key is its block's position, counted in blocks."""

    changed: dict[PatchKey, Patch]
    """Each takes the place of the earlier patch with its key, if there was one."""
    vanished: list[PatchKey]
    """The keys of earlier patches that have no triangles now."""


@dataclass(frozen=True, eq=False, kw_only=True)
class OccupancyMap:
    """A volume from above, for a ground robot.

    A cell is free if it has ground that the robot can reach, and was seen to be empty above it. It
    is occupied if it holds an obstacle, a step or a drop.
    """

    state: NDArray[np.int32]
    """(W, H) values of State, indexed [x, y]."""
    ground: NDArray[np.float32]
    """(W, H), the z of each cell's ground in the map's frame, or NaN where none was seen."""
    origin: NDArray[np.float64]
    """(2,), the least corner of the first cell, in the map's frame."""
    resolution: float
    map_from_world: NDArray[np.float64]
    """(4, 4), the least rotation that makes up the map's z."""

    def distances(
        self, *, max_distance: float = 2.0, unknown_is_obstacle: bool = True
    ) -> NDArray[np.float32]:
        """(W, H), from each cell's centre to the nearest obstacle, and negative inside one.

        Args:
            max_distance: Distances are cut off here.
            unknown_is_obstacle: Measures to unknown cells too, since they may hide a drop.
        """
        most = number(max_distance, "max_distance")
        flat = _native.map_distances(self._rows(), self.resolution, most, bool(unknown_is_obstacle))
        return flat.reshape(-1, len(self.state)).T

    def save(self, path: PathLike) -> None:
        """Writes a .pgm image and a .yaml file, for ROS's map server. `path` is either one."""
        name, frame = path_bytes(path, "path"), self.map_from_world.ravel().tolist()
        _native.save_occupancy(name, self._rows(), self.resolution, list(self.origin), frame)

    def _rows(self) -> NDArray[np.int32]:
        return np.ascontiguousarray(self.state.T, np.int32)


def clearance_options(most: float, unknown: bool, min_weight: float) -> _native.ClearanceOptions:
    return _native.ClearanceOptions(
        number(most, "max_distance"), bool(unknown), number(min_weight, "min_weight")
    )


def required_box(box: AnyArray) -> list[float]:
    corners = _frames.box(box, "box")
    if not corners:
        raise InputError("box: it is None. Pass (x0, y0, z0, x1, y1, z1).")
    return corners


def mesh_updates(volume: _native.Volume, min_weight: float) -> MeshUpdates:
    rows, vanished, flat_vertices, flat_normals, flat_colors, flat_triangles = _native.mesh_updates(
        volume, number(min_weight, "min_weight")
    )
    vertices, normals = flat_vertices.reshape(-1, 3), flat_normals.reshape(-1, 3)
    colors, triangles = flat_colors.reshape(-1, 3), flat_triangles.reshape(-1, 3)
    changed = {}
    own = faces = slice(0, 0)
    for x, y, z, vertex_count, triangle_count in rows:
        own = slice(own.stop, own.stop + vertex_count)
        faces = slice(faces.stop, faces.stop + triangle_count)
        # Copies, or one patch that never changes would keep all of its call's memory.
        changed[x, y, z] = Patch(
            vertices=vertices[own].copy(),
            triangles=triangles[faces].copy(),
            normals=normals[own].copy(),
            colors=colors[own].copy(),
        )
    return MeshUpdates(changed=changed, vanished=[(x, y, z) for x, y, z in vanished])
