"""Writes _keyword_types.pyi into a built package, from the library's tables of options."""

import sys
from pathlib import Path

package = Path(sys.argv[1])
# The package itself would import NumPy, which a build does not have.
sys.path.insert(0, str(package))
native = __import__("_native")

text = """\
# This is generated from the library's tables of options.
from collections.abc import Sequence
from typing import Literal, TypedDict

from ._arrays import AnyArray
from ._frames import PathLike
from ._options import Size
"""
for call, keywords in native.keywords().items():
    text += f"\nclass {call}(TypedDict, total=False):\n"
    text += "".join(f"    {name}: {hint}\n" for name, hint, _help, _group in keywords)
(package / "_keyword_types.pyi").write_text(text, encoding="utf-8")
