"""A study after it is read: paths resolved, files included, each value with its place."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from repromatrix.diagnosis.catalogue import Entry
from repromatrix.study.schema import ReproSpec


@dataclass(frozen=True)
class Typed:
    """Something the user wrote, and where: `file:line`, or a flag."""

    text: str
    where: str


@dataclass(frozen=True)
class Axis:
    name: str
    values: tuple[Typed, ...]
    where: str


@dataclass(frozen=True)
class Combination:
    values: Mapping[str, str]
    where: str


@dataclass(frozen=True)
class Grid:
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
    grid: Grid = field(default_factory=Grid)
    script: Path | None = None
    project: Path | None = None
    installs_project: bool = False
    requires: tuple[str, ...] = ()
    """From `requires`, the requirements file and the script's PEP 723 block."""
    constraints: tuple[str, ...] = ()
    declared: tuple[str, ...] = ()
    """The project's own dependencies, where its pyproject.toml lists them."""
    requires_python: str | None = None
    to_verify: tuple[Typed, ...] = ()
    """Requirements typed in the study, which the plan looks up on the index."""
    mounts: tuple[Mount, ...] = ()
    as_of: str = "release"
    cuda_libraries: str = "image"
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Study:
    folder: Path
    grid: Grid
    repros: tuple[Repro, ...]
    file: Path | None = None
    title: str = ""
    as_of: str = "release"
    quick: tuple[Axis, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    diagnoses: tuple[Entry, ...] = ()
