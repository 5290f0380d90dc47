"""What the plan decides about one repro in one cell."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from repromatrix.cuda.gpus import Gpu
from repromatrix.resolve.target import Target
from repromatrix.study.cells import Cell, describe
from repromatrix.study.model import Repro


class State(StrEnum):
    RUNNABLE = "runnable"
    IMPOSSIBLE = "impossible"
    NOT_RUN = "not-run"
    ERROR = "error"
    """The index did not answer, so nothing is known."""


class Blocked(Exception):
    def __init__(self, state: State, reason: str) -> None:
        super().__init__(reason)
        self.state = state


@dataclass(frozen=True)
class Site:
    """Where the jobs would run."""

    backend: str
    gpus: tuple[Gpu, ...] = ()
    skip_gpu_check: bool = False
    checkouts: Mapping[str, bool] = field(default_factory=dict)
    """For each that was named, whether this host may fetch it."""
    has_engine: bool = True


@dataclass(frozen=True)
class LockRequest:
    target: Target
    requirements: tuple[str, ...]
    constraints: tuple[str, ...] = ()
    overrides: tuple[str, ...] = ()
    excludes: tuple[str, ...] = ()
    no_deps: tuple[str, ...] = ()
    as_of: datetime | None = None
    """None means today."""
    exempt: tuple[str, ...] = ()
    """Pinned packages, to which the date does not apply."""
    find_links: str | None = None
    conda_jaxlib: str | None = None


@dataclass(frozen=True)
class Job:
    repro: Repro
    cell: Cell
    state: State = State.RUNNABLE
    reason: str = ""
    request: LockRequest | None = None
    """Also set on a not-run job that can still have a Dockerfile."""
    lockable: bool = False
    pairs_jax: bool = False
    base_image: str | None = None
    cuda_libraries: str | None = None
    gpus: tuple[Gpu, ...] = ()
    """Those that can run it."""
    latest: frozenset[str] = frozenset()
    """The axes whose value was asked for as `latest`."""
    notes: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        return f"{self.repro.name} {describe(self.cell)}"

    @property
    def requires(self) -> list[str]:
        if self.request is None:
            return []
        conda = [f"jaxlib=={self.request.conda_jaxlib}"] if self.request.conda_jaxlib else []
        return [*self.request.requirements, *conda, *self.request.no_deps]
