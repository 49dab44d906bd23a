from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False, kw_only=True)
class Texture:
    """Images, and where each triangle of a mesh lies in them."""

    images: list[NDArray[np.uint8]]
    """Each is (H, W, 3) red, green and blue."""
    triangle_images: NDArray[np.int32]
    """(T,) the number of each triangle's image."""
    triangle_uvs: NDArray[np.float32]
    """(T, 3, 2) its corners there, from (0, 0) at the top left to (1, 1)."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Mesh:
    """Triangles in world coordinates. The arrays are empty if there is no surface."""

    vertices: NDArray[np.float64]
    """(V, 3), in metres."""
    triangles: NDArray[np.int32]
    """(T, 3) indices of vertices, anticlockwise as seen from free space."""
    normals: NDArray[np.float32]
    """(V, 3), of unit length, toward free space."""
    colors: NDArray[np.uint8] | None
    """(V, 3) red, green and blue; None if no frame had colour."""
    texture: Texture | None = None
    mesh_from_world: NDArray[np.float64] = field(default_factory=lambda: np.eye(4))
    """(4, 4), what `up`, `center` and `scale` did to the vertices."""


@dataclass(frozen=True, kw_only=True)
class SavedMesh:
    """What was written. The measures are those before `scale`."""

    triangles: int
    area: float
    """In square metres."""
    enclosed_volume: float | None
    """In cubic metres: None unless the mesh is closed, and negative for a hollow."""


@dataclass(frozen=True, eq=False, kw_only=True)
class RayImage:
    """What a camera would see. Where a ray meets nothing, all are 0."""

    depth: NDArray[np.float32]
    """(H, W), in metres along the camera's z axis."""
    colors: NDArray[np.uint8] | None
    """(H, W, 3) red, green and blue, with no lighting; None if no frame had colour."""
    normals: NDArray[np.float32] = field(default_factory=lambda: np.zeros((0, 0, 3), np.float32))
    """(H, W, 3), of unit length in world axes, toward free space."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Samples:
    """What a volume holds at some points, interpolated between the 8 voxels around each.

    Unless all 8 have been seen, `weight` is 0, `distance` is NaN and `gradient` is zero.
    """

    distance: NDArray[np.float32]
    """(...), in metres: positive in front of the surface, and within the truncation distance."""
    gradient: NDArray[np.float32]
    """(..., 3), of the distance. It points to free space, and is not normalised."""
    weight: NDArray[np.float32]
    """(...), in full observations."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Alignment:
    """A pose that was found for a frame, and how well the frame fits there."""

    pose: NDArray[np.float64]
    """(4, 4), from the sensor to the world. It has the same bits on every back end."""
    lost: bool
    """If true, the pose is only the best try. Do not fuse the frame."""
    overlap: float
    """The share of the frame's points that fall where the volume has been observed."""
    agreement: float
    """The share of those that lie within a voxel of its surface."""

    @staticmethod
    def _of(rows: list[float], lost: bool, overlap: float, agreement: float) -> "Alignment":
        pose = np.array(rows).reshape(4, 4)
        return Alignment(pose=pose, lost=lost, overlap=overlap, agreement=agreement)


@dataclass(frozen=True, eq=False, kw_only=True)
class Grid:
    """A box of voxels. The arrays are indexed [x, y, z]."""

    distance: NDArray[np.float32]
    """In metres, and NaN where unobserved."""
    weight: NDArray[np.float32]
    """In full observations."""
    origin: NDArray[np.float64]
    """(3,), the centre of the first voxel."""
    voxel: float

    @staticmethod
    def _of(
        size: list[int],
        origin: list[float],
        distance: NDArray[np.float32],
        weight: NDArray[np.float32],
        voxel: float,
    ) -> "Grid":
        return Grid(
            distance=distance.reshape(size, order="F"),
            weight=weight.reshape(size, order="F"),
            origin=np.array(origin),
            voxel=voxel,
        )
