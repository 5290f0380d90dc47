"""Run attempts as ordinary processes of the host, in an environment that is a folder."""

import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from repromatrix.backends.host_libraries import with_host_libraries
from repromatrix.backends.protocol import Attempt, BackendContext, CellView
from repromatrix.cuda.gpus import Gpu, confining_variables
from repromatrix.errors import HostError, UnavailableError
from repromatrix.executors.protocol import Allocation, Task
from repromatrix.study.job import Job
from repromatrix.system.folders import remove_tree
from repromatrix.system.process import Stop
from repromatrix.text import strip_terminal_codes

_SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"


@dataclass(frozen=True)
class ProcessTask:
    argv: Sequence[str]
    variables: Mapping[str, str]
    folder: Path
    wants_gpu: bool

    def variables_here(self, gpus: Sequence[Gpu]) -> dict[str, str]:
        """Add the variables that depend on the machine where the task runs."""
        return with_host_libraries(
            {**confining_variables(gpus), **self.variables},
            self.folder / "libraries",
            Path(self.argv[0]),
            wants_gpu=self.wants_gpu,
        )

    def run(self, allocation: Allocation) -> None:
        variables = {**self.variables_here(allocation.gpus), **allocation.variables}
        run_supervisor(self.argv, variables, allocation.stop)


def run_supervisor(argv: Sequence[str], variables: Mapping[str, str], stop: Stop) -> None:
    stop.check()
    with subprocess.Popen(
        argv,
        env=variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    ) as supervisor:
        said = None
        while said is None:
            if stop.is_set():
                supervisor.terminate()
            with suppress(subprocess.TimeoutExpired):
                said = supervisor.communicate(timeout=0.2)[0]
    stop.check()
    if supervisor.returncode:
        last = strip_terminal_codes(said.decode(errors="replace")).strip().rpartition("\n")[2]
        raise HostError(f"the attempt's supervisor died ({last or supervisor.returncode}); rerun")


class HostEnvironment:
    """A folder with a Python in it. Subclasses say how the probe gets in, and what is shared."""

    def __init__(self, prefix: Path, python: Path, minor: str, context: BackendContext) -> None:
        self.name = str(prefix)
        self._python = python
        self._minor = minor
        self._context = context

    @contextmanager
    def task(self, attempt: Attempt) -> Iterator[Task]:
        yield self._task(attempt)

    def shell(self, attempt: Attempt, gpus: Sequence[Gpu]) -> int:
        task = self._task(attempt)
        return subprocess.run(task.argv, env=task.variables_here(gpus)).returncode

    def view(self, attempt: Attempt) -> CellView:
        own = {"PATH": f"{self.name}/bin:{_SYSTEM_PATH}", "VIRTUAL_ENV": self.name}
        if attempt.program.network and (bundle := self._context.sources.settings.ca_bundle):
            own["SSL_CERT_FILE"] = own["REQUESTS_CA_BUNDLE"] = str(bundle)
        memory = self._context.memory_limit(attempt.program)
        # A Python in the cache comes from the lock, and gets new times when it is fetched again.
        base, cache = self._python.resolve().parents[1], self._context.sources.settings.cache
        covered = [self.name, str(base)] if base.is_relative_to(cache.resolve()) else None
        return CellView(
            str(attempt.folder), self.name, str(self._python), own, memory, covered=covered
        )

    def _task(self, attempt: Attempt) -> ProcessTask:
        base = self._python.resolve().parents[1]
        # The prefix of a system's Python, such as /usr, is in many other paths too.
        if len(Path(self.name).parts) > 3 or base != Path(self.name):
            attempt.aliases[self.name] = "<environment>"
        attempt.aliases[f"{base}/lib/python{self._minor}/"] = "<python>/"
        _link_mounts(attempt)
        argv, variables = attempt.prepare(self.view(attempt))
        return ProcessTask(argv, variables, attempt.folder, attempt.program.wants_gpu)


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
