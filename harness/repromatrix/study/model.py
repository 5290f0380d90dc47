"""A study after it is read: paths resolved, files included, each value with its place."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from repromatrix.diagnosis.catalogue import Entry
from repromatrix.resolve.environment import EnvironmentSpec
from repromatrix.study.axes import PYTHON
from repromatrix.study.schema import ReproSpec

IN_ENV = "--in-env"


@dataclass(frozen=True)
class UserText:
    """Something that the user wrote, and where: `file:line`, or a flag."""

    text: str
    where: str


@dataclass(frozen=True)
class Axis:
    name: str
    values: tuple[UserText, ...]
    where: str

    @classmethod
    def of(cls, name: str, values: Iterable[str], where: str) -> "Axis":
        return cls(name, tuple(UserText(value, where) for value in values), where)

    @property
    def is_from_flag(self) -> bool:
        return self.where.startswith("--")


@dataclass(frozen=True)
class Combination:
    """One entry of `include` or `exclude`."""

    values: Mapping[str, str]
    where: str


@dataclass(frozen=True)
class Matrix:
    axes: tuple[Axis, ...] = ()
    include: tuple[Combination, ...] = ()
    exclude: tuple[Combination, ...] = ()


@dataclass(frozen=True)
class Mount:
    host: Path
    target: str
    writable: bool


@dataclass(frozen=True)
class Repro:
    name: str
    spec: ReproSpec
    folder: Path
    environment: EnvironmentSpec
    matrix: Matrix = field(default_factory=Matrix)
    script: Path | None = None
    project: Path | None = None
    installs_project: bool = False
    to_verify: tuple[UserText, ...] = ()
    """The requirements typed in the study, which are looked up on the index."""
    mounts: tuple[Mount, ...] = ()
    notes: tuple[str, ...] = ()
    named_python: str | None = None
    """The Python that its package lists name."""
    listed_requires_python: str | None = None
    """The range of Pythons that its package lists declare. It keeps no cell from running."""
    candidates: Mapping[tuple[str, str], str] = field(default_factory=dict)
    """The address of each candidate on its axes, by canonical name and label."""

    @property
    def working_folder(self) -> Path:
        return (self.project or (self.script.parent if self.script else self.folder)).resolve()

    def with_keys(self, **keys: object) -> "Repro":
        """Return the repro with some keys of its `spec` replaced by values that need no parsing."""
        if unknown := keys.keys() - ReproSpec.model_fields.keys():
            raise TypeError(f"a repro has no key {min(unknown)!r}")
        return replace(self, spec=self.spec.model_copy(update=keys))


@dataclass(frozen=True)
class Study:
    folder: Path
    matrix: Matrix
    repros: tuple[Repro, ...]
    file: Path | None = None
    title: str = ""
    as_of: str = "release"
    quick: tuple[Axis, ...] = ()
    quick_on_gpu: tuple[Axis, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    diagnoses: tuple[Entry, ...] = ()

    @property
    def matrices(self) -> tuple[Matrix, ...]:
        """The shared matrix, and then each repro's own."""
        return (self.matrix, *(repro.matrix for repro in self.repros))

    def names_python(self, repro: Repro) -> bool:
        """Tell whether an axis, a rule or a flag says anything about a repro's Python."""
        return any(
            any(axis.name == PYTHON for axis in matrix.axes)
            or any(PYTHON in rule.values for rule in (*matrix.include, *matrix.exclude))
            for matrix in (self.matrix, repro.matrix)
        )
