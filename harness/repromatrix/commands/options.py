"""The arguments that commands share. Each field is a flag, and a keyword of the Python API."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class Selection:
    """What to run."""

    target: Path | str | None = None
    """A study, a script or a notebook; by default `matrix.yaml`."""
    command: Sequence[str] = ()
    """A command to run, or a script's arguments."""
    project: Path | str | None = None
    axis: Sequence[str] = ()
    only: Sequence[str] = ()
    repro: Sequence[str] = ()
    quick: bool = False
    python: str | None = None
    cuda: str | None = None
    requires: Sequence[str] = ()
    as_of: str | None = None
    source: Sequence[str] = ()
    expect: str | None = None
    timeout: str | float | None = None
    pass_after: str | float | None = None
    repeat: int | None = None
    try_unsupported: bool = False


@dataclass(frozen=True, kw_only=True)
class Execution:
    """How to run it."""

    backend: str = "auto"
    jobs: int | None = None
    force: bool = False
    refresh: bool = False
    gpus: str | None = None
    skip_gpu_check: bool = False
    executor: str = "local"
