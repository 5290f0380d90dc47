"""What every backend offers, and what it is told about an environment and an attempt."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Protocol

from repromatrix.backends.footprint import Disk, Part, cache_disk
from repromatrix.cuda.gpus import Gpu
from repromatrix.diagnosis.check import Check
from repromatrix.executors.protocol import Task
from repromatrix.inputs.snapshot import Snapshot
from repromatrix.package_lists.installed import InstalledEnvironment
from repromatrix.problems import Problem
from repromatrix.resolve.lock import Lock
from repromatrix.resolve.sources import Sources
from repromatrix.settings import Settings
from repromatrix.store.gc import CacheItem
from repromatrix.store.keys import Identity
from repromatrix.study.axes import CPU
from repromatrix.study.job import Job, Program
from repromatrix.system.machine import default_memory_limit
from repromatrix.system.process import Stop

BuildLog = Callable[[str], object]

DOCKERFILE, DEFINITION = "Dockerfile", "Apptainer.def"
HAD_NETWORK = "had-network"
"""A task makes this file in an attempt's folder if it could not cut the network off."""
CERTIFICATE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE")


class EnvironmentChanged(Exception):
    """Some attempt wrote to shared installed files while this one ran."""


@dataclass(frozen=True)
class Capabilities:
    installs: bool = True
    """It installs a lock. Otherwise it runs in an environment that exists."""
    containers: bool = False
    """It runs on a base image, which may supply CUDA's libraries."""
    conda_packages: bool = False
    """It can install the part of a lock that comes from conda-forge."""
    recipe: str = DOCKERFILE
    """The file that describes its environments to others, in reports and exports."""


@dataclass(frozen=True)
class BaseSystem:
    """What a lock's packages are installed on."""

    python: str
    cuda: str = CPU
    cuda_libraries: str | None = None
    image: str = ""
    """The base image, which an environment that exists does not have."""
    apt: tuple[str, ...] = ()

    @property
    def wants_gpu(self) -> bool:
        return self.cuda != CPU


@dataclass(frozen=True)
class BuildSpec:
    """All that an environment is made from."""

    base: BaseSystem
    lock: Lock
    project: Snapshot | None = None


@dataclass(frozen=True)
class BackendContext:
    sources: Sources
    scratch: Path
    stop: Stop
    is_remote: bool = False
    """Whether attempts will run on other machines, which share this one's cache."""
    installed: InstalledEnvironment | None = None
    """The environment that `--in-env` names."""
    list_project: Callable[[Path], Iterable[str]] = lambda folder: ()
    """Lists the files of a project's folder, less what git ignores and our own output."""
    is_search: bool = False
    """Whether most environments will be used once, so that they should be cheap to make."""
    note_build: Callable[[int], None] = lambda size: None
    """Is given the bytes that each build adds to the cache, and evicts to keep the disk budget."""
    note_pull: Callable[[int], None] = lambda size: None
    """Is given a pulled base image's bytes. It evicts nothing, since a build is about to follow."""

    @property
    def settings(self) -> Settings:
        return self.sources.settings

    def memory_limit(self, program: Program) -> int | None:
        # A scheduler sets its own limit, and this machine's memory says nothing of a node's.
        return program.memory or (None if self.is_remote else default_memory_limit())


@dataclass(frozen=True)
class CellView:
    """An attempt's folder and environment as the program sees them."""

    root: str
    prefix: str
    python: str
    variables: Mapping[str, str]
    """The backend's own variables, which the repro's may replace."""
    memory: int | None = None
    """The limit that the supervisor is to enforce, where the backend does not."""
    programs: str | None = None
    """The cell's own folders on PATH, where they are more than the prefix's `bin`."""
    probe_on_path: bool = False
    """Whether to load the probe through PYTHONPATH, for want of a .pth file."""
    covered: Sequence[str] | None = None
    """The folders that the environment's identity stands for, where they are not the prefix."""


class Attempt(Protocol):
    folder: Path
    program: Program
    cwd: str
    """The working folder, from `folder`."""
    script: str | None
    """The script's file, from `folder`."""
    aliases: dict[str, str]
    """Paths that differ from run to run, and what to call them in results."""

    def prepare(self, view: CellView) -> tuple[list[str], dict[str, str]]:
        """Write the supervisor's order, and return its command and its variables."""


class Environment(Protocol):
    @property
    def name(self) -> str:
        """Its folder or its image."""

    def task(self, attempt: Attempt) -> AbstractContextManager[Task]:
        """Yield the task that runs an attempt, for an executor to run before the block ends."""


class Backend(ABC):
    name: ClassVar[str]
    capabilities: ClassVar[Capabilities]
    why_chosen: ClassVar[str] = "it suits this host"

    def __init__(self, context: BackendContext) -> None:
        self.context = context

    @abstractmethod
    def identify(self, spec: BuildSpec) -> Identity:
        """Return the environment's identity, without building it."""

    @abstractmethod
    def environment(
        self, spec: BuildSpec, log: BuildLog, *, private: bool = False
    ) -> AbstractContextManager[Environment]:
        """Yield the environment, built if need be. A `private` one shares no file with others."""

    def why_not_chosen(self, pythons: Sequence[str], *, needs_gpu: bool) -> str | None:
        """Say why `auto` should pass over this backend, if it should. "" passes in silence."""
        return None

    def why_cannot_build(self) -> str | None:
        """Say what this host lacks to build any environment, and name the remedy."""
        return None

    def why_unavailable(self, job: Job) -> Problem | str | None:
        """Say what this host lacks to run a job, and name the remedy."""
        return self.why_cannot_build()

    def why_no_gpu_access(self, gpus: Sequence[Gpu]) -> str | None:
        """Say why attempts here cannot be given these GPUs, and name the remedy."""
        return None

    def lacks_image(self, name: str) -> bool:
        """Tell whether a base image is certainly not to be had, as when its tag was deleted."""
        return False

    def host_paths(self, pythons: Iterable[str]) -> list[Path]:
        """Return the paths outside the cache that a compute node must be able to read."""
        return []

    def check_host(self, gpus: Sequence[Gpu]) -> Iterable[Check]:
        """Return `doctor`'s findings about this backend."""
        return ()

    def can_identify(self, spec: BuildSpec) -> bool:
        """Tell whether `identify` would fetch nothing."""
        return True

    @contextmanager
    def keeping_base(self, spec: BuildSpec) -> Iterator[None]:
        """Fetch the base image again if it was freed, which may change the identity."""
        yield

    def parts_of(self, spec: BuildSpec) -> list[Part]:
        """Return what an environment would take of the disk, without fetching anything."""
        return []

    def held_parts(self) -> set[str]:
        """Return the names of the parts that are on the disk now."""
        return set()

    def disk(self) -> Disk:
        return cache_disk(self.context.settings.cache)

    def cache_items(self) -> Iterable[CacheItem]:
        """Return what `gc` may evict."""
        return ()

    def sweep(self) -> None:  # noqa: B027
        """Remove what dead runs have left half-made."""


def cpu_image(settings: Settings, python: str) -> str:
    return settings.base_image.replace("{python}", python)
