"""An image as an environment: what each attempt's container mounts and starts."""

import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from repromatrix.backends.attempt_mounts import ROOT, attempt_mounts
from repromatrix.backends.build_context import PREFIX
from repromatrix.backends.docker.container import ContainerTask
from repromatrix.backends.docker.mounted import MountedWheels, bind
from repromatrix.backends.protocol import Attempt, BackendContext, CellView, EnvironmentChanged
from repromatrix.cuda.gpus import Gpu
from repromatrix.errors import InputError
from repromatrix.executors.protocol import ALIVE, Allocation, Task
from repromatrix.system.folders import hold


class ContainerEnvironment:
    def __init__(self, tag: str, archive: Path | None, minor: str, context: BackendContext) -> None:
        self.name = tag
        self.archive = archive
        self._minor = minor
        self._context = context

    @contextmanager
    def task(self, attempt: Attempt) -> Iterator[Task]:
        yield self._task(attempt)

    def shell(self, attempt: Attempt, gpus: Sequence[Gpu]) -> int:
        client = shutil.which("docker") or shutil.which("podman")
        if not client:
            raise InputError("a shell in a container needs the docker command. Install it.")
        task = self._task(attempt)
        allocation = Allocation(gpus, self._context.stop)
        with (
            hold(attempt.folder / ALIVE),
            task.container(allocation, stdin_open=True, tty=sys.stdin.isatty()) as container,
        ):
            argv = [client, "start", "--attach", "--interactive", container.id]
            return subprocess.run(argv).returncode

    def _task(self, attempt: Attempt) -> ContainerTask:
        settings, own = self._context.sources.settings, {}
        if attempt.program.network and settings.ca_bundle:
            own = dict.fromkeys(("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"), "/build/ca-bundle.crt")
        attempt.aliases = {PREFIX: "<environment>"}
        argv, variables = attempt.prepare(CellView(ROOT, PREFIX, f"{PREFIX}/bin/python", own))
        return ContainerTask(
            image=self.name,
            archive=self.archive,
            minor=self._minor,
            folder=attempt.folder,
            cwd=f"{ROOT}/{attempt.cwd}",
            program=attempt.program,
            argv=argv,
            variables=variables,
            mounts=self._mounts(attempt),
            settings=settings,
        )

    def _mounts(self, attempt: Attempt) -> list[dict[str, object]]:
        return [bind(*each) for each in attempt_mounts(attempt, self._minor)]


class MountedEnvironment(ContainerEnvironment):
    """An image that lacks a lock's wheels, which each container gets as read-only mounts."""

    def __init__(
        self, tag: str, archive: Path | None, wheels: MountedWheels, context: BackendContext
    ) -> None:
        super().__init__(tag, archive, wheels.folder.minor, context)
        self._wheels = wheels

    @contextmanager
    def task(self, attempt: Attempt) -> Iterator[Task]:
        yield self._task(attempt)
        log = attempt.folder / "log"
        # In an image, root may write among the packages, and others get another error.
        if log.exists() and b"read-only file system" in log.read_bytes().lower():
            raise EnvironmentChanged
        self._wheels.folder.require_intact()

    def _mounts(self, attempt: Attempt) -> list[dict[str, object]]:
        prefix = self._wheels.folder.prefix
        wheels = [bind(prefix / path, f"{PREFIX}/{path}", False) for path in self._wheels.paths]
        return [*wheels, *super()._mounts(attempt)]
