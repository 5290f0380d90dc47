"""Runs the best program under `guest/carver/`, to learn what it calls and computes."""

import base64
import json
import sys
import zlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from repromatrix.frameworks import frameworks_among
from repromatrix.guest import carver
from repromatrix.search.reduce.problem import MAIN, ReductionProblem, SideName
from repromatrix.search.reduce.source import parsed

_PACKAGE = "_repromatrix_carver"
_PROGRAM = "_repromatrix_main.py"
_MARK = "repromatrix-carver:"


@dataclass(frozen=True)
class WatchedModule:
    path: str
    source: str
    lines: list[int]
    """The first line of each function that ran, which is that of its first decorator."""
    is_own: bool
    """Whether it is one of the program's files, and not a library's."""
    is_wanted: bool
    """Whether it is part of a package that was asked for."""

    @property
    def package(self) -> str:
        """The installed package that holds it, even if it was imported under another name."""
        return self.path.rpartition("-packages/")[2].partition("/")[0].removesuffix(".py")


@dataclass(frozen=True)
class Calls:
    modules: dict[str, WatchedModule]
    failing: list[tuple[str, int]]
    """The module and the first line of each function on the traceback, innermost first."""
    recent: list[tuple[str, int]]
    """The same for the functions that kept packages called before the failure, latest first."""
    is_own_failure: bool = False
    """Whether the failure is a failed check, or was raised outside the kept packages."""


@dataclass(frozen=True)
class Value:
    source: str | None = None
    modules: Collection[str] = ()
    """What the source needs to have imported."""
    is_traced: bool = False
    attributes: list[str] | None = None
    """All that the source's value has, where it only stands in for the real one."""
    function: str | None = None
    """For a function, its module and its qualified name, with a colon between them."""
    is_bound: bool = False


@dataclass
class SeenValues:
    """The last value of each marked expression, and what the sources of those need."""

    values: dict[int, Value] = field(default_factory=dict)
    transformations: dict[int, list[list[str]]] = field(default_factory=dict)
    """For each marked function, the label and the code of those around it, innermost first."""
    settings: list[str] = field(default_factory=list)
    """The statements that configure the frameworks as the program did."""
    modules: set[str] = field(default_factory=lambda: {"collections"})
    """What the sources that have been used need to have imported."""
    classes: dict[str, list[str]] = field(default_factory=dict)

    def use(self, value: Value) -> str | None:
        self.modules.update(value.modules)
        return value.source

    def add(
        self,
        problem: ReductionProblem,
        side: SideName,
        sources: Mapping[str, str],
        packages: list[str],
    ) -> None:
        """Run with these modules' marked sources, and fill in what is not known yet.

        `packages` are those in whose folders the modules are.
        """
        if report := _watch(problem, side, {"sources": sources, "packages": packages}):
            values = {int(number): Value(**x) for number, x in report["values"].items()}
            active = {int(number): x for number, x in report["transformations"].items()}
            self.values = values | self.values
            self.transformations = active | self.transformations
            self.modules |= {each.name for each in frameworks_among(problem.kept_packages)}
            self.settings = self.settings or report["settings"]
            self.classes = report["classes"] | self.classes


def allowed_packages(problem: ReductionProblem) -> frozenset[str]:
    return problem.kept_packages | sys.stdlib_module_names


def can_use_values(problem: ReductionProblem, calls: Calls) -> bool:
    """Without a good side, nothing would stop such a failure from coming of the values alone."""
    return problem.has_good_side or not calls.is_own_failure


def watch_calls(problem: ReductionProblem, side: SideName, packages: Collection[str] = ()) -> Calls:
    """Learn what ran near the failure, and anywhere in these top-level packages."""
    report = _watch(problem, side, {"packages": sorted(packages)})
    if not report:
        return Calls({}, [], [])
    modules = {name: WatchedModule(**x) for name, x in report["modules"].items()}
    # A cell's Python may be newer than ours.
    modules = {name: x for name, x in modules.items() if parsed(x.source)}
    failing, recent = ([x for x in report[y] if x[0] in modules] for y in ("failing", "recent"))
    return Calls(modules, failing, recent, report["is_own_failure"])


def _watch(problem: ReductionProblem, side: SideName, request: dict[str, Any]) -> Any:
    """Return the report, or None if the run was cut short."""
    guests = {path.stem: path for path in Path(carver.__file__).parent.glob("*.py")}
    frameworks = frameworks_among(problem.kept_packages)
    hooks = {each.name: each.carving for each in frameworks if each.carving}
    files = {f"{_PACKAGE}/{name}.py": x.read_text("utf-8") for name, x in (guests | hooks).items()}
    kept = sorted({*allowed_packages(problem), _PACKAGE})
    request = {**request, "kept": kept, "hooks": list(hooks), "mark": _MARK, "program": _PROGRAM}
    files[_PROGRAM] = problem.best[MAIN]
    files[MAIN] = f"from {_PACKAGE} import watch\nwatch.main({request!r})\n"
    _, mark, packed = problem.run({**problem.best, **files}, side).stdout.rpartition(_MARK)
    return json.loads(zlib.decompress(base64.b64decode(packed.split()[0]))) if mark else None
