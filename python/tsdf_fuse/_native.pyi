from typing import Any, Literal, TypeAlias, TypedDict, final

import numpy as np
from numpy.typing import NDArray

from ._options import Listener

_Doubles: TypeAlias = NDArray[np.float64]
_Options: TypeAlias = dict[str, bool | bytes | list[float]]
_Settings = TypedDict(
    "_Settings",
    {
        "voxel": list[float],
        "truncation": list[float],
        "weighting": Literal["constant", "sensor"],
        "cloud-method": Literal["surface", "ray"],
        "backend": Literal["cpu", "cuda"],
        "region": list[float] | None,
        "free-space": bool,
    },
)

version: str

@final
class Tensor:
    def __init__(self, array_or_dlpack_capsule: object, /) -> None: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def strides(self) -> tuple[int, ...]: ...
    @property
    def itemsize(self) -> int: ...
    @property
    def dtype(self) -> str: ...

@final
class Images:
    def __len__(self) -> int: ...
    def read_poses(self, options: _Options, /) -> None: ...
    def set_lens(self, terms: _Doubles, is_fisheye: bool, depth_is_range: bool, /) -> None: ...
    def set_color_camera(
        self, height: int, width: int, intrinsics: _Doubles, terms: _Doubles, pose: _Doubles, /
    ) -> None: ...
    def set_names(self, names: list[str], /) -> None: ...

@final
class Cloud:
    def set_sweep(
        self, point_times: _Doubles, time_s: float, pose_times_s: _Doubles, poses: _Doubles, /
    ) -> None: ...

# A tensor's rows have no gaps inside, and follow one another. Its first axis counts the frames if
# there are several poses. Intrinsics are fx, fy, cx and cy.
def images(
    depth: Tensor,
    row_axis: int,
    color: Tensor | None,
    confidence: Tensor | None,
    mask: Tensor | None,
    intrinsics: _Doubles,
    poses: _Doubles,
    units_per_m: float,
    min_m: float,
    max_m: float,
    drop_edges: bool,
    noise_m: float,
    /,
) -> Images: ...
def cloud(
    points: Tensor,
    normals: Tensor | None,
    color: Tensor | None,
    pose: _Doubles,
    min_m: float,
    max_m: float,
    /,
) -> Cloud: ...

_Alignment: TypeAlias = tuple[list[float], bool, float, float]

@final
class Tracker:
    def track_depth(self, image: Images, odometry: Tensor | None, /) -> _Alignment: ...
    def track_points(
        self, cloud: Cloud, host_phases: Tensor | None, odometry: Tensor | None, /
    ) -> _Alignment: ...

def tracker(options: _Options, /) -> Tracker: ...

# Results are flat. The calls that apply frames return a warning or nothing.
@final
class Volume:
    def apply_depth(self, remove: bool, images: Images, /) -> str: ...
    def apply_points(self, remove: bool, cloud: Cloud, name: str, /) -> str: ...
    def align_depth(self, image: Images, /) -> _Alignment: ...
    def align_points(self, cloud: Cloud, /) -> _Alignment: ...
    def clear(self) -> None: ...
    def query(self, contiguous_points: Tensor, answers: Tensor, /) -> None: ...
    def ray_cast(
        self, intrinsics: _Doubles, pose: _Doubles, width: int, height: int, min_weight: float, /
    ) -> tuple[NDArray[np.float32], NDArray[np.uint8], NDArray[np.float32]]: ...
    def save(self, path: bytes, /) -> None: ...
    def digest(self) -> str: ...
    def color_digest(self) -> str: ...
    def frame_count(self) -> int: ...
    def block_bytes(self) -> int: ...
    def bounds(self) -> list[float]: ...
    def spilled_bytes(self) -> int: ...
    def settings(self) -> _Settings: ...

@final
class FusedFrames: ...

@final
class Photo: ...

@final
class MeshRequest:
    def __init__(
        self, options: _Options, photos: list[Photo], fused: FusedFrames | None, /
    ) -> None: ...

_Shape: TypeAlias = tuple[_Doubles, NDArray[np.int32], NDArray[np.float32], NDArray[np.uint8]]
_Texture: TypeAlias = tuple[
    list[tuple[int, NDArray[np.uint8]]], NDArray[np.int32], NDArray[np.float32]
]

def photo(host_colors: Tensor, intrinsics: _Doubles, pose: _Doubles, /) -> Photo: ...
def mesh(
    volume: Volume, request: MeshRequest, listener: Listener, /
) -> tuple[_Shape, _Texture, list[float]]: ...
def save_mesh(
    volume: Volume, paths: list[bytes], request: MeshRequest, listener: Listener, /
) -> tuple[int, float, float | None]: ...
def create(options: _Options, /) -> Volume: ...
def load(path: bytes, options: _Options, /) -> Volume: ...
def fuse(
    datasets: list[bytes], options: _Options, listener: Listener, /
) -> tuple[Volume, FusedFrames]: ...
def compare(
    a: Volume | bytes, b: Volume | bytes, options: _Options, listener: Listener, /
) -> dict[str, Any]: ...
def merge(
    volumes: list[Volume | bytes],
    subtracted: list[Volume | bytes],
    options: _Options,
    listener: Listener,
    /,
) -> Volume: ...

_Surface: TypeAlias = bytes | tuple[NDArray[Any], ...]
_Distances: TypeAlias = tuple[float, float, float, int]

def evaluate(
    mesh: _Surface, reference: _Surface, options: _Options, listener: Listener, /
) -> tuple[
    _Distances,
    _Distances,
    float,
    float | None,
    list[tuple[float, float, float, float]],
    list[float],
]: ...
def evaluate_on_frames(
    mesh: _Surface, datasets: list[bytes], options: _Options, listener: Listener, /
) -> dict[str, Any]: ...
def run_suite(
    suite: bytes, names: list[bytes], options: _Options, listener: Listener, /
) -> list[tuple[str, dict[str, Any], dict[str, dict[str, Any]]]]: ...
def grid(
    volume: Volume, box: list[float], max_voxels: float, /
) -> tuple[list[int], list[float], NDArray[np.float32], NDArray[np.float32]]: ...
def save_grid(volume: Volume, options: _Options, listener: Listener, /) -> None: ...
@final
class ClearanceOptions:
    def __init__(
        self, max_distance_m: float, unknown_is_obstacle: bool, min_weight: float, /
    ) -> None: ...

def limit_weight(volume: Volume, observations: float, /) -> None: ...
def fade(volume: Volume, factor: float, /) -> None: ...
def crop(volume: Volume, box: list[float], /) -> None: ...
def erase(volume: Volume, box: list[float], /) -> None: ...
def clearance(
    volume: Volume, contiguous_points: Tensor, answers: Tensor, options: ClearanceOptions, /
) -> None: ...
def clearance_grid(
    volume: Volume, options: ClearanceOptions, box: list[float], max_voxels: float, /
) -> tuple[list[int], list[float], NDArray[np.float32], NDArray[np.float32]]: ...
def mesh_updates(
    volume: Volume, min_weight: float, /
) -> tuple[
    list[list[int]],
    list[list[int]],
    _Doubles,
    NDArray[np.float32],
    NDArray[np.uint8],
    NDArray[np.int32],
]: ...
def occupancy_map(
    volume: Volume, options: _Options, /
) -> tuple[int, list[float], NDArray[np.int32], NDArray[np.float32], list[float]]: ...
def map_distances(
    rows: NDArray[np.int32], resolution_m: float, max_distance_m: float, to_unknown: bool, /
) -> NDArray[np.float32]: ...
def save_occupancy(
    path: bytes,
    rows: NDArray[np.int32],
    resolution_m: float,
    origin_m: list[float],
    map_from_world: list[float],
    /,
) -> None: ...
def keywords() -> dict[str, list[tuple[str, str, str, str]]]: ...
