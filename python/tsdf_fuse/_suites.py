"""Running a suite of regression tests."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias

from . import _native
from ._frames import PathLike, path_bytes
from ._options import Listener, OnProgress, option_values, with_keywords

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._keyword_types import Suite

Trend: TypeAlias = Literal["unknown", "same", "changed", "better", "worse", "mixed"]
"""How figures have moved since a reference was accepted."""


@dataclass(frozen=True, kw_only=True)
class Figure:
    """A number of a run's JSON. True and false are 1 and 0.

    value     None where the JSON has null
    before    the value that the reference was accepted with
    min, max  the bounds that the case expects
    passed    whether the value is within them
    """

    value: float | None
    before: float | None
    trend: Trend
    min: float | None
    max: float | None
    passed: bool


@dataclass(frozen=True, kw_only=True, repr=False)
class CaseResult:
    """One case of a suite. It is true if it passed, and prints as the command's lines for it.

    is_error  whether it ended before there was anything to judge, as with a missing dataset
    causes    how the settings and frames differ from the reference's
    figures   by name, such as "accuracy.mean"
    """

    passed: bool
    is_error: bool
    text: str
    causes: list[str]
    warnings: list[str]
    figures: dict[str, Figure]
    trend: Trend

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return self.text


@dataclass(frozen=True, repr=False)
class SuiteResult:
    """It is true if all cases passed, so `assert result, result` says which did not, and why."""

    cases: dict[str, CaseResult]

    def __bool__(self) -> bool:
        return all(self.cases.values())

    def __repr__(self) -> str:
        return "\n".join(case.text for case in self.cases.values())


@with_keywords("Suite")
def run_suite(
    suite: PathLike,
    names: str | Sequence[str] = (),
    *,
    progress: OnProgress = None,
    **keywords: Unpack[Suite],
) -> SuiteResult:
    """Runs the named cases of a suite, or all of them, as `tsdf_fuse test` does.

    A case that fails raises nothing. A fault in the suite's file raises InputError.
    """
    chosen = [os.fsencode(name) for name in ([names] if isinstance(names, str) else names)]
    found = _native.run_suite(
        path_bytes(suite, "suite"), chosen, option_values(**keywords), Listener(progress)
    )
    cases = {}
    for name, fields, figures in found:
        by_name = {figure: Figure(**values) for figure, values in figures.items()}
        cases[name] = CaseResult(**fields, figures=by_name)
    return SuiteResult(cases)
