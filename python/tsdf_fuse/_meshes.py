"""Hands the options of a mesh to the library, and gives its flat results their shapes."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _arrays, _frames, _native
from ._arrays import AnyArray
from ._errors import InputError
from ._options import Listener, OnProgress, option_values
from ._results import Mesh, Texture


@dataclass(frozen=True, eq=False)
class Photo:
    """A colour image for a texture. The fields are as in `Volume.integrate_depth`."""

    color: AnyArray
    intrinsics: AnyArray
    world_from_camera: AnyArray


def _native_photo(photo: Photo) -> _native.Photo:
    if not isinstance(photo, Photo):
        raise TypeError(f"photos must be a path or a list of Photo, not of {type(photo).__name__}")
    color = _arrays.take(photo.color, "photos")
    if isinstance(color, _native.Tensor):
        raise InputError(
            "photos: they are on a GPU, and textures are made on the CPU. Pass .cpu()."
        )
    if color.ndim != 3 or color.shape[2] not in (3, 4):
        raise InputError(f"photos: a color has the shape {color.shape}. Pass (H, W, 3).")
    return _native.photo(
        _arrays.in_rows(_arrays.as_bytes(color, "photos"), "photos", 0),
        _frames.intrinsics(photo.intrinsics)[0],
        _frames.pose(photo.world_from_camera, "world_from_camera"),
    )


def request(fused: _native.FusedFrames | None, options: dict[str, Any]) -> _native.MeshRequest:
    """`fused` stands in where the options name no photos."""
    options["min_weight"] = _frames.number(options.get("min_weight") or 0, "min_weight")
    photos: Sequence[Photo] = []
    if not isinstance(options.get("photos"), str | bytes | os.PathLike | None):
        photos = options.pop("photos")
        if len(photos) == 0:
            raise InputError("photos: the list is empty. Pass a path, or some Photo objects.")
    return _native.MeshRequest(option_values(**options), list(map(_native_photo, photos)), fused)


def make(volume: _native.Volume, wanted: _native.MeshRequest, progress: OnProgress) -> Mesh:
    shape, (images, image_numbers, uvs), rows = _native.mesh(volume, wanted, Listener(progress))
    vertices, triangles, normals, colors = shape
    texture = Texture(
        images=[pixels.reshape(height, -1, 3) for height, pixels in images],
        triangle_images=image_numbers,
        triangle_uvs=uvs.reshape(-1, 3, 2),
    )
    return Mesh(
        vertices=vertices.reshape(-1, 3),
        triangles=triangles.reshape(-1, 3),
        normals=normals.reshape(-1, 3),
        colors=colors.reshape(-1, 3) if colors.size > 0 else None,
        texture=texture if images else None,
        mesh_from_world=np.array(rows).reshape(4, 4),
    )
