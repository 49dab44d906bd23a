from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NoReturn, TypeAlias, final

import numpy as np

from . import _arrays, _frames, _live, _meshes, _native
from ._arrays import AnyArray
from ._errors import InputError, warn
from ._frames import PathLike, number, path_bytes
from ._live import Clearance, MeshUpdates, OccupancyMap
from ._meshes import Photo
from ._options import Listener, OnProgress, Size, option_values, with_keywords
from ._results import Alignment, Grid, Mesh, RayImage, Samples, SavedMesh
from ._sensors import Calibration, Sweep

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._keyword_types import Model

Backend: TypeAlias = Literal["auto", "cpu", "cuda"]
Weighting: TypeAlias = Literal["constant", "sensor"]
CloudMethod: TypeAlias = Literal["surface", "ray"]


CameraAxes: TypeAlias = Literal[
    "opencv", "opengl", "ros", "ned", "pytorch3d", "llff", "unity", "unreal"
]


def _read_poses(
    images: _native.Images, invert: bool | None, scale: float | None, axes: CameraAxes | None
) -> None:
    if (invert, scale, axes) != (None, None, None):
        images.read_poses(option_values(invert_poses=invert, pose_scale=scale, camera_axes=axes))


@final
class Volume:
    """A truncated signed distance field that grows as needed. All lengths are metres.

    Its content is a sum over its frames, with the same bits for any back end, order or batching.
    It reaches about 8 million voxels each way from the sensor of its first frame.
    Any threads may call it at once, and the GIL is released while it works.
    """

    __slots__ = ("__weakref__", "_fused", "_native")

    def __init__(
        self,
        voxel: float = 0.01,
        *,
        truncation: float | None = None,
        weighting: Weighting = "sensor",
        cloud_method: CloudMethod = "surface",
        region: AnyArray | None = None,
        free_space: bool = False,
        backend: Backend = "auto",
        memory: Size | None = None,
        gpu_memory: Size | None = None,
        scratch: PathLike | None = None,
    ) -> None:
        """Makes an empty volume.

        Args:
            truncation: By default 4 voxels.
            weighting: "constant" is the textbook rule.
            region: (x0, y0, z0, x1, y1, z1), the least corner and the greatest. Only this box is
                fused.
            free_space: Also holds the space that frames saw through, which then differs from
                unknown space, and wears away what has left it.
            backend: "auto" takes a GPU if there is one.
            memory: The host memory that the volume may take, in bytes or such as "512M". Blocks
                that do not fit go to the disk, which changes no result. By default they do so only
                when the machine runs short.
            gpu_memory: The same for the GPU, whose blocks go to the host first.
            scratch: The folder for those blocks, by default the system's for temporary files.
        """
        keywords = dict(locals())
        del keywords["self"]
        self._fused: _native.FusedFrames | None = None
        self._native = _native.create(option_values(**keywords))

    @staticmethod
    def _adopt(native: _native.Volume, fused: _native.FusedFrames | None = None) -> Volume:
        volume = object.__new__(Volume)
        volume._native, volume._fused = native, fused
        return volume

    @staticmethod
    def load(
        path: PathLike,
        *,
        backend: Backend = "auto",
        memory: Size | None = None,
        gpu_memory: Size | None = None,
        scratch: PathLike | None = None,
    ) -> Volume:
        """Reads a .tsdf file, with its settings and its list of frames."""
        options = option_values(
            backend=backend, memory=memory, gpu_memory=gpu_memory, scratch=scratch
        )
        return Volume._adopt(_native.load(path_bytes(path, "path"), options))

    def integrate_depth(
        self,
        depth: AnyArray,
        intrinsics: AnyArray,
        world_from_camera: AnyArray,
        *,
        color: AnyArray | None = None,
        depth_scale: float | None = None,
        min_depth: float = 0.0,
        max_depth: float | None = None,
        drop_edges: bool = False,
        noise: float | None = None,
        confidence: AnyArray | None = None,
        mask: AnyArray | None = None,
        calibration: Calibration | None = None,
        invert_poses: bool | None = None,
        pose_scale: float | None = None,
        camera_axes: CameraAxes | None = None,
        name: str | Sequence[str] | None = None,
    ) -> None:
        """Adds a depth image, or a stack of them, which is quicker.

        Args:
            depth: (H, W) or (N, H, W), along the camera's z axis. 0 and NaN are no reading.
            intrinsics: (fx, fy, cx, cy) in pixels, a 3x3 or 4x4 matrix, or N such matrices.
            world_from_camera: (4, 4) or (3, 4), or N of them. The camera has x right, y down and z
                forward. If the views of a volume's first stack disagree, a FusionWarning says so.
            color: RGB or RGBA for each pixel, channels last: 0 to 255, or floats from 0 to 1.
                Alpha is ignored.
            depth_scale: Depth units per metre: by default 1000 for integers, 1 for floats.
            min_depth: Nearer readings are left out.
            max_depth: Farther readings are left out. None or math.inf is no limit.
            drop_edges: Leaves out flying pixels, which differ from a neighbour by over 6%.
            noise: The standard deviation of a reading at 1 m. By default it is 2 mm, or less for
                voxels of 4 cm and more.
            confidence: The share of its weight that each reading keeps, in the shape of `depth`:
                0 to 255, or floats from 0 to 1.
            mask: False or 0 where readings are to be ignored: as `depth`, or (H, W) for all.
            calibration: The lens, and a colour camera of its own.
            invert_poses: The poses are world-to-camera, as Open3D's `extrinsic` is.
            pose_scale: The length of the poses' unit in metres.
            camera_axes: The axes of the poses' camera, such as "opengl".
            name: What `compare` calls the image, or each of a stack.
        """
        frames = (depth, intrinsics, world_from_camera, color, depth_scale, min_depth, max_depth)
        images = _frames.images(*frames, drop_edges, confidence, mask, calibration, noise)
        _read_poses(images, invert_poses, pose_scale, camera_axes)
        if name is not None:
            images.set_names(_frames.names(name, len(images)))
        warn(self._native.apply_depth(False, images))

    def integrate_points(
        self,
        points: AnyArray,
        world_from_sensor: AnyArray,
        *,
        normals: AnyArray | None = None,
        color: AnyArray | None = None,
        min_depth: float = 0.0,
        max_depth: float | None = None,
        sweep: Sweep | None = None,
        name: str = "",
    ) -> None:
        """Adds a scan.

        Args:
            points: (N, 3) in the sensor's frame, seen from its origin. Those that are zero or not
                finite are left out.
            world_from_sensor: (4, 4) or (3, 4).
            normals: (N, 3) in the sensor's frame. Those not given, zero or NaN are estimated.
            color: RGB or RGBA for each point: 0 to 255, or floats from 0 to 1.
            min_depth: Points nearer to the sensor are left out.
            max_depth: Farther points are left out. None or math.inf is no limit.
            sweep: The points' times and the sensor's motion, to de-skew the scan.
            name: What `compare` calls it.
        """
        scan = (points, world_from_sensor, normals, color, min_depth, max_depth, sweep)
        warn(self._native.apply_points(False, _frames.cloud(*scan), name))

    def remove_depth(
        self,
        depth: AnyArray,
        intrinsics: AnyArray,
        world_from_camera: AnyArray,
        *,
        color: AnyArray | None = None,
        depth_scale: float | None = None,
        min_depth: float = 0.0,
        max_depth: float | None = None,
        drop_edges: bool = False,
        noise: float | None = None,
        confidence: AnyArray | None = None,
        mask: AnyArray | None = None,
        calibration: Calibration | None = None,
        invert_poses: bool | None = None,
        pose_scale: float | None = None,
        camera_axes: CameraAxes | None = None,
    ) -> None:
        """Takes back what `integrate_depth` added with equal arguments, or raises InputError."""
        frames = (depth, intrinsics, world_from_camera, color, depth_scale, min_depth, max_depth)
        images = _frames.images(*frames, drop_edges, confidence, mask, calibration, noise)
        _read_poses(images, invert_poses, pose_scale, camera_axes)
        warn(self._native.apply_depth(True, images))

    def remove_points(
        self,
        points: AnyArray,
        world_from_sensor: AnyArray,
        *,
        normals: AnyArray | None = None,
        color: AnyArray | None = None,
        min_depth: float = 0.0,
        max_depth: float | None = None,
        sweep: Sweep | None = None,
    ) -> None:
        """Takes back what `integrate_points` added with equal arguments, or raises InputError."""
        scan = (points, world_from_sensor, normals, color, min_depth, max_depth, sweep)
        warn(self._native.apply_points(True, _frames.cloud(*scan), ""))

    def align_depth(
        self,
        depth: AnyArray,
        intrinsics: AnyArray,
        world_from_camera: AnyArray,
        *,
        color: AnyArray | None = None,
        depth_scale: float | None = None,
        min_depth: float = 0.0,
        max_depth: float | None = None,
        calibration: Calibration | None = None,
    ) -> Alignment:
        """Moves one image onto the surface, from a pose that is right to about the truncation.

        The arguments are as for `integrate_depth`. Colour counts where the surface leaves a
        direction free.
        """
        guess = _frames.pose(world_from_camera, "world_from_camera")
        frame = (depth, intrinsics, guess, color, depth_scale, min_depth, max_depth)
        image = _frames.images(*frame, calibration=calibration)
        return Alignment._of(*self._native.align_depth(image))

    def align_points(
        self,
        points: AnyArray,
        world_from_sensor: AnyArray,
        *,
        min_depth: float = 0.0,
        max_depth: float | None = None,
    ) -> Alignment:
        """The same for a scan, with arguments as for `integrate_points`."""
        cloud = _frames.cloud(points, world_from_sensor, None, None, min_depth, max_depth)
        return Alignment._of(*self._native.align_points(cloud))

    def clear(self) -> None:
        """Removes all frames, and keeps the settings."""
        self._native.clear()
        self._fused = None

    def limit_weight(self, observations: float) -> None:
        """Scales down every voxel that holds more observations, so that new frames can outweigh it.

        After this, `fade`, `crop` or `erase`, the volume is no longer a sum of frames: none can be
        removed, and it keeps only their count.
        """
        _native.limit_weight(self._native, number(observations, "observations"))

    def fade(self, factor: float) -> None:
        """Multiplies all weights by a factor from 0 to 1, and frees the blocks with none left.

        Gentle factors wait until their product is down to 0.9.
        """
        _native.fade(self._native, number(factor, "factor"))

    def crop(self, box: AnyArray) -> None:
        """Drops all outside (x0, y0, z0, x1, y1, z1). The sides may be infinite."""
        _native.crop(self._native, _live.required_box(box))

    def erase(self, box: AnyArray) -> None:
        """Drops all inside such a box."""
        _native.erase(self._native, _live.required_box(box))

    def clearance(
        self,
        points: AnyArray,
        *,
        max_distance: float = 2.0,
        unknown_is_obstacle: bool = False,
        min_weight: float = 0.0,
    ) -> Clearance:
        """The signed Euclidean distance to the nearest surface, for points as `query` takes them.

        The field is kept, and made anew only near what has changed, or for other keywords.

        Args:
            max_distance: Distances are cut off here, at up to 250 voxels. A shorter one is quicker.
            unknown_is_obstacle: Measures to unknown space too. This needs `free_space`.
            min_weight: Voxels that fewer than about so many frames saw count as unknown.
        """
        options = _live.clearance_options(max_distance, unknown_is_obstacle, min_weight)
        flat, room, answers = _frames.query_points(points, 5)
        _native.clearance(self._native, flat, room, options)
        return Clearance(
            distance=answers[..., 0],
            gradient=answers[..., 1:4],
            state=_arrays.as_integers(answers)[..., 4],
        )

    def clearance_grid(
        self,
        *,
        max_distance: float = 2.0,
        unknown_is_obstacle: bool = False,
        min_weight: float = 0.0,
        bounds: AnyArray | None = None,
        max_voxels: float = 250e6,
    ) -> Grid:
        """What `grid` gives, with the distances of `clearance`. Unknown voxels have no weight."""
        options = _live.clearance_options(max_distance, unknown_is_obstacle, min_weight)
        box, most = _frames.box(bounds, "bounds"), number(max_voxels, "max_voxels")
        return Grid._of(*_native.clearance_grid(self._native, options, box, most), self.voxel)

    def occupancy_map(
        self,
        *,
        heights: AnyArray = (0.1, 1.5),
        max_step: float = 0.1,
        up: str | AnyArray | None = None,
        bounds: AnyArray | None = None,
        min_weight: float = 0.0,
    ) -> OccupancyMap:
        """The map that a ground robot plans on. Raises InputError if the volume shows no ground.

        Args:
            heights: What lies between these heights over a cell's ground is in the robot's way.
            max_step: The highest step that the robot can take, up or down.
            up: The world's direction that points up, such as "z", "-y" or three numbers. By default
                it is found.
            bounds: Only the voxels and the sensors in this box count.
            min_weight: Voxels that fewer than about so many frames saw count as unknown.
        """
        options = option_values(
            heights=heights, max_step=max_step, up=up, bounds=bounds, min_weight=min_weight
        )
        width, origin, cells, ground, map_from_world = _native.occupancy_map(self._native, options)
        return OccupancyMap(
            state=cells.reshape(-1, width).T,
            ground=ground.reshape(-1, width).T,
            origin=np.array(origin),
            resolution=self.voxel,
            map_from_world=np.reshape(map_from_world, (4, 4)),
        )

    def mesh_updates(self, *, min_weight: float = 0.0) -> MeshUpdates:
        """The patches that changed or vanished since the last call; all of them the first time.

        Together the current patches have exactly the triangles of `mesh`.
        """
        return _live.mesh_updates(self._native, min_weight)

    def query(self, points: AnyArray) -> Samples:
        """Distance, gradient and weight at points in the world, of shape (..., 3).

        For a CUDA tensor, the answers are tensors of the same library on that GPU.
        """
        flat, room, samples = _frames.query_points(points, 5)
        self._native.query(flat, room)
        return Samples(distance=samples[..., 0], gradient=samples[..., 1:4], weight=samples[..., 4])

    def ray_cast(
        self,
        intrinsics: AnyArray,
        world_from_camera: AnyArray,
        *,
        width: int,
        height: int,
        min_weight: float = 0.0,
    ) -> RayImage:
        """What a camera would see of the surface that `mesh` gives."""
        depth, color, normals = self._native.ray_cast(
            _frames.intrinsics(intrinsics)[0],
            _frames.pose(world_from_camera, "world_from_camera"),
            _frames.image_side(width, "width"),
            _frames.image_side(height, "height"),
            number(min_weight, "min_weight"),
        )
        return RayImage(
            depth=depth.reshape(height, width),
            colors=color.reshape(height, width, 3) if color.size > 0 else None,
            normals=normals.reshape(height, width, 3),
        )

    @with_keywords("Model")
    def mesh(
        self,
        *,
        photos: PathLike | Sequence[Photo] | None = None,
        progress: OnProgress = None,
        **keywords: Unpack[Model],
    ) -> Mesh:
        """The surface. The keywords are the command's options, and apply in their order.

        With none but `min_weight` it may be empty. Otherwise an empty mesh raises InputError.
        `photos` are a dataset or Photo objects, by default those that `fuse` read.
        """
        wanted = _meshes.request(self._fused, {**keywords, "photos": photos})
        return _meshes.make(self._native, wanted, progress)

    @with_keywords("Model")
    def save_mesh(
        self,
        path: PathLike | Sequence[PathLike],
        *,
        photos: PathLike | Sequence[Photo] | None = None,
        progress: OnProgress = None,
        **keywords: Unpack[Model],
    ) -> SavedMesh:
        """Writes what `mesh` gives with these keywords to one file, or to several.

        They may be .ply, .obj, .glb, .html, .stl or .vtp. Raises InputError if there is no surface.
        """
        paths = [path] if isinstance(path, str | bytes | os.PathLike) else path
        names = [path_bytes(each, "path") for each in paths]
        if not names:
            raise InputError("path: the list is empty. Pass a path, or several.")
        wanted = _meshes.request(self._fused, {**keywords, "photos": photos})
        triangles, area, volume = _native.save_mesh(self._native, names, wanted, Listener(progress))
        return SavedMesh(triangles=triangles, area=area, enclosed_volume=volume)

    def grid(self, *, bounds: AnyArray | None = None, max_voxels: float = 250e6) -> Grid:
        """The observed voxels as dense arrays, or those within (x0, y0, z0, x1, y1, z1).

        Raises InputError if there are none, or their box holds more than `max_voxels`.
        """
        box, most = _frames.box(bounds, "bounds"), number(max_voxels, "max_voxels")
        return Grid._of(*_native.grid(self._native, box, most), self.voxel)

    def save_grid(
        self, path: PathLike, *, bounds: AnyArray | None = None, max_voxels: float = 250e6
    ) -> None:
        """Writes what `grid` gives as .npz, .vti or .bin, as the command `export` does."""
        options = option_values(
            output=path_bytes(path, "path"), bounds=bounds, max_voxels=max_voxels
        )
        _native.save_grid(self._native, options, Listener())

    def save(self, path: PathLike) -> None:
        """Writes a .tsdf file. A file already there is replaced only once the new one is whole."""
        self._native.save(path_bytes(path, "path"))

    def digest(self) -> str:
        """32 hexadecimal digits that stand for all distances and weights, as the command prints."""
        return self._native.digest()

    def color_digest(self) -> str:
        """The same for the colours."""
        return self._native.color_digest()

    @property
    def frame_count(self) -> int:
        """Images and scans. One that was integrated twice counts twice."""
        return self._native.frame_count()

    @property
    def bounds(self) -> tuple[float, ...] | None:
        """(x0, y0, z0, x1, y1, z1) around all blocks of 8x8x8 voxels, or None if it is empty."""
        return tuple(self._native.bounds()) or None

    @property
    def nbytes(self) -> int:
        """The size of those blocks, wherever they lie."""
        return self._native.block_bytes()

    @property
    def spilled_bytes(self) -> int:
        """The size of the blocks that have spilled to the disk."""
        return self._native.spilled_bytes()

    @property
    def voxel(self) -> float:
        """The side of a voxel."""
        return self._native.settings()["voxel"][0]

    @property
    def truncation(self) -> float:
        """Half the width of the band around a surface."""
        return self._native.settings()["truncation"][0]

    @property
    def weighting(self) -> Weighting:
        """How much a depth pixel counts."""
        return self._native.settings()["weighting"]

    @property
    def cloud_method(self) -> CloudMethod:
        """How a scan's point becomes distances."""
        return self._native.settings()["cloud-method"]

    @property
    def backend(self) -> Literal["cpu", "cuda"]:
        """Where it works."""
        return self._native.settings()["backend"]

    @property
    def region(self) -> tuple[float, ...] | None:
        """The box that frames are fused in, if any."""
        return tuple(self._native.settings()["region"] or ()) or None

    @property
    def free_space(self) -> bool:
        """Whether it holds the space that frames saw through."""
        return self._native.settings()["free-space"]

    def __repr__(self) -> str:
        return f"<Volume of {self.frame_count} frames, voxel {self.voxel:g} m, on {self.backend}>"

    def __reduce__(self) -> NoReturn:
        # Otherwise copy.copy() would give a second name for the same voxels.
        raise TypeError("a Volume cannot be copied or pickled. Use save() and Volume.load().")
