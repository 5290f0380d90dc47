"""Run attempts as ordinary processes of the host, in an environment that is a folder."""

import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from repromatrix.backends.host_libraries import with_host_libraries
from repromatrix.backends.protocol import CERTIFICATE_VARIABLES, Attempt, BackendContext, CellView
from repromatrix.cuda.gpus import confining_variables
from repromatrix.errors import UnavailableError
from repromatrix.executors.protocol import Allocation, Task, run_supervisor
from repromatrix.study.job import Job
from repromatrix.system.folders import remove_tree

_SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"


@dataclass(frozen=True)
class ProcessTask:
    argv: Sequence[str]
    variables: Mapping[str, str]
    folder: Path
    wants_gpu: bool

    def run(self, allocation: Allocation) -> None:
        run_supervisor(self.argv, self._variables_here(allocation), allocation.stop)

    def attach(self, allocation: Allocation) -> int:
        return subprocess.run(self.argv, env=self._variables_here(allocation)).returncode

    def _variables_here(self, allocation: Allocation) -> dict[str, str]:
        """Add the variables that depend on the machine where the task runs."""
        variables = {**confining_variables(allocation.gpus), **self.variables}
        variables |= allocation.variables
        links, python = self.folder / "libraries", Path(self.argv[0])
        return with_host_libraries(variables, links, python, wants_gpu=self.wants_gpu)


class HostEnvironment:
    """A folder with a Python in it. Subclasses say how the probe gets in, and what is shared."""

    def __init__(self, prefix: Path, python: Path, minor: str, context: BackendContext) -> None:
        self.name = str(prefix)
        self._python = python
        self._minor = minor
        self._context = context

    @contextmanager
    def task(self, attempt: Attempt) -> Iterator[Task]:
        base = self._python.resolve().parents[1]
        # The prefix of a system's Python, such as /usr, is in many other paths too.
        if len(Path(self.name).parts) > 3 or base != Path(self.name):
            attempt.aliases[self.name] = "<environment>"
        attempt.aliases[f"{base}/lib/python{self._minor}/"] = "<python>/"
        _link_mounts(attempt)
        argv, variables = attempt.prepare(self.view(attempt))
        yield ProcessTask(argv, variables, attempt.folder, attempt.program.wants_gpu)

    def view(self, attempt: Attempt) -> CellView:
        own = {"PATH": f"{self.name}/bin:{_SYSTEM_PATH}", "VIRTUAL_ENV": self.name}
        if attempt.program.network and (bundle := self._context.settings.ca_bundle):
            own |= dict.fromkeys(CERTIFICATE_VARIABLES, str(bundle))
        memory = self._context.memory_limit(attempt.program)
        # A Python in the cache comes from the lock, and gets new times when it is fetched again.
        base, cache = self._python.resolve().parents[1], self._context.settings.cache
        covered = [self.name, str(base)] if base.is_relative_to(cache.resolve()) else None
        return CellView(
            str(attempt.folder), self.name, str(self._python), own, memory, covered=covered
        )


def why_host_cannot(job: Job) -> str | None:
    """Say what keeps a job from running outside a container, if anything does."""
    for mount in job.repro.mounts:
        if Path(mount.target).is_absolute() and Path(mount.target) != mount.host:
            return f"only a container can mount at {mount.target}; use one, or a relative target"
    if missing := [name for name in job.environment.apt if _lacks_apt_package(name)]:
        return f"this host lacks {', '.join(missing)}; install it with apt, or use a container"
    return None


def _link_mounts(attempt: Attempt) -> None:
    for mount in attempt.program.mounts:
        link = attempt.folder / attempt.cwd / mount.target
        if link.resolve() == mount.host:
            continue
        if not link.parent.resolve().is_relative_to(attempt.folder.resolve()):
            raise UnavailableError(
                f"only a container can mount {mount.target} inside another mount"
            )
        # As a mount would, hide what the copy has there.
        if link.is_dir() and not link.is_symlink():
            remove_tree(link)
        link.unlink(missing_ok=True)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(mount.host)


@cache
def _lacks_apt_package(name: str) -> bool:
    if not shutil.which("dpkg-query"):
        return False  # another family of system, which may well have its equivalent
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status}\n", name]
    return "installed" not in subprocess.run(query, capture_output=True, text=True).stdout.split()
