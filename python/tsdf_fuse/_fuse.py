from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from . import _native
from ._errors import InputError
from ._frames import PathLike, path_bytes
from ._options import Listener, OnProgress, option_values, with_keywords
from ._volume import Volume

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._keyword_types import Fuse


def dataset_paths(dataset: PathLike | Sequence[PathLike]) -> list[bytes]:
    paths = [dataset] if isinstance(dataset, str | bytes | os.PathLike) else dataset
    datasets = [path_bytes(path, "dataset") for path in paths]
    if not datasets:
        raise InputError("dataset: the list is empty. Pass a path, or several.")
    return datasets


@with_keywords("Fuse")
def fuse(
    dataset: PathLike | Sequence[PathLike], *, progress: OnProgress = None, **keywords: Unpack[Fuse]
) -> Volume:
    """Fuses one dataset or several, as the command `tsdf_fuse` does, to the same digest.

    The keywords are the command's options. What is None comes from the `config` file, the
    `preset`, the dataset's own tsdf_fuse.yaml and its layout, in that order. Skipped frames and
    doubtful poses give a FusionWarning. For no limit on the range, pass max_depth=math.inf.
    `memory`, `gpu_memory` and `scratch` are as for Volume, and stay with the result.
    `progress` is called with a Progress as each stage begins, and about ten times a second.
    """
    options = option_values(**keywords)
    return Volume._adopt(*_native.fuse(dataset_paths(dataset), options, Listener(progress)))
