"""What planning, locking, images, searches and `doctor` ask of a framework."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from repromatrix.cuda.runtime import CudaRequest, CudaRuntime
from repromatrix.frameworks.fact_table import BadMix, FactTable
from repromatrix.problems import Problem
from repromatrix.resolve.conda import CondaPin
from repromatrix.resolve.environment import Requirements
from repromatrix.resolve.index import Index, LinksPage
from repromatrix.resolve.sources import Sources
from repromatrix.resolve.target import Target


@dataclass(frozen=True)
class StackRequest:
    """One release of a framework in one cell."""

    version: Version
    requirements: Requirements
    excludes: Collection[str]
    target: Target
    cuda: CudaRequest | None
    follows: bool = False
    """Whether an earlier framework has chosen the CUDA libraries."""
    resolve_only: bool = False
    """Whether the question is only if the requirements, as they were typed, agree."""


@dataclass(frozen=True)
class Stack:
    """A cell's requirements, completed with all that its framework needs beside it."""

    requirements: Requirements
    cuda: CudaRuntime | None = None
    exempt: tuple[str, ...] = ()
    """The unpinned packages to which the date cut-off must not apply."""
    pages: tuple[LinksPage, ...] = ()
    conda: CondaPin | None = None
    missing: Problem | None = None
    """Why this host cannot lock it, though a Dockerfile for it can still be written."""
    if_locked: tuple[str, ...] = ()
    """The pins to plan again with, if the lock has another version of one of these packages."""

    def followed_by(self, later: "Stack") -> "Stack":
        """Add a stack that was planned from this one's requirements."""
        return Stack(
            later.requirements,
            self.cuda or later.cuda,
            (*self.exempt, *later.exempt),
            (*self.pages, *later.pages),
            self.conda or later.conda,
            self.missing or later.missing,
            (*self.if_locked, *later.if_locked),
        )


StackPlanner = Callable[[StackRequest], Stack]
"""Raises `ImpossibleError` or `UnavailableError` where there is no stack."""


@dataclass(frozen=True)
class Example:
    """The small study that `init` writes: a program that one release of the framework breaks."""

    code: str
    versions: tuple[str, ...]
    expect: str


@dataclass(frozen=True)
class Option:
    """Something that a release can be told through a variable, as the release itself lists it."""

    name: str
    variable: str
    default: str
    others: list[str]
    """The other values worth trying. One that begins with `--` is a flag, as in `switches`."""
    rank: int
    """Lower is likelier to cure a regression. 0 is for an option that turns something off."""
    may_cure: bool
    """False if it only watches the program, or avoids its work or its checks."""


class Framework:
    """Each default suits a framework that is one ordinary package on the index."""

    name: str
    """The canonical name of its package."""
    gpu_requirement: str
    """What `doctor` tells a user to install for a GPU."""
    guest: Path
    """The file that runs inside a cell, on Python 3.7. It defines `has_started()`,
    `device(initialize)` and `self_test()`, and imports the framework only in the last."""
    recording: Path | None = None
    """The file that tells `guest/recorder/` how to read its arrays, and to stop its compiler."""
    carving: Path | None = None
    """The file that tells `guest/carver/` how to write its values, and what transforms a call."""
    preflight: Path | None = None
    """The file that checks its CUDA stack with no GPU, also inside a cell. It defines
    `has_gpu_build(checker)` and `check(checker)`; `guest/preflight.py` has the checker."""
    options: Path | None = None
    """The file that lists its options inside a cell, through `answer` as `guest/questions.py`
    calls it. `{"device": "cpu"}` gives the fields of each `Option`. `{"vet": [[variable, value]]}`
    gives for each whether a small computation then `fails`, `differs` or is the `same`."""
    startup_error: str | None = None
    """A pattern for the message with which it says that it could not start the GPU."""
    variable_prefixes: tuple[str, ...] = ()
    """How the names of the environment variables that configure it begin."""
    example: Example | None = None
    table: FactTable | None = None
    """Its `facts.yaml`, which gives the link to its changes and its switches."""
    runtime: str | None = None
    """The companion that it cannot run without, and whose release its stack chooses."""
    builds_without_compiler = False
    """Whether its own source archive is pure Python."""
    brings_companions = True
    """Whether its stack installs its companions. Otherwise a user asks for those they want."""

    def is_companion(self, package: str) -> bool:
        """Tell whether a package is released in step with the framework, and moves with it."""
        return False

    def companion_version(self, package: str, version: Version) -> Version | None:
        """Return the number that a companion has beside a release, or None if it is not known."""
        return version

    def accepts(self, release: Version, package: str, version: Version) -> bool:
        """Tell whether a release works beside this version of a companion."""
        return self.companion_version(package, release) in (None, version)

    def stand_in_runtime(self, release: Version) -> Version | None:
        """Return a later runtime that a release is known to run on, for when its own is gone."""
        return None

    def is_cuda_extra(self, extra: str) -> bool:
        """Tell whether an extra, its own or a companion's, only adds GPU support."""
        return False

    def needs_companions(self, excludes: Collection[str]) -> bool:
        """Tell whether its stack depends on its release, and so waits for a lock to choose one."""
        return False

    def stack_planner(self, sources: Sources, *, can_use_conda: bool) -> StackPlanner:
        return lambda request: Stack(request.requirements)

    def is_released_elsewhere(self, package: str) -> bool:
        """Tell whether a companion has releases and builds that the index does not list."""
        return False

    def was_released(self, package: str, version: Version, index: Index) -> bool:
        """Tell whether a version that the index does not list exists all the same."""
        return False

    def links_pages(self, sources: Sources) -> list[LinksPage]:
        """Return the find-links pages that `doctor` should ask."""
        return []

    def simulate_devices(self, count: int) -> dict[str, str]:
        """Return the flags, by variable, that make one CPU look like several devices."""
        return {}

    def changes_link(self, old: str, new: str) -> str | None:
        return self.table["compare_page"].format(old=old, new=new) if self.table else None

    def switches(self, old: Version, new: Version) -> list[tuple[str, str]]:
        """Return each variable and value that brings back a default which changed in between.

        A value that begins with `--` is a flag, to add to those that the variable has.
        """
        if self.table is None:
            return []
        before, after = (self.table.rows_for("switches", each) for each in (old, new))
        return [(row["variable"], row["value"]) for row in after if row not in before]

    def check_packages(
        self, pins: Mapping[str, Version], local_tags: Mapping[str, str]
    ) -> Iterable[BadMix]:
        """Return the known-bad combinations in a package list that pins the framework."""
        return []

    def runtimes_for_commit(self, read: Callable[[str], str]) -> tuple[Version, Version] | None:
        """Return the oldest and newest `runtime` that a commit accepts. `read` gives its files."""
        return None

    def compiled_changes(self, old: Callable[[str], str], new: Callable[[str], str]) -> str | None:
        """Return the page that lists what changed in its `runtime` between two commits."""
        return None
