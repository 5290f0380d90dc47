"""An image as an environment: what each attempt's container mounts and starts."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from repromatrix.backends.attempt_mounts import ROOT, attempt_mounts
from repromatrix.backends.build_context import PREFIX
from repromatrix.backends.docker.container import ContainerTask
from repromatrix.backends.docker.mounted import MountedWheels, docker_mount
from repromatrix.backends.protocol import (
    CERTIFICATE_VARIABLES,
    Attempt,
    BackendContext,
    CellView,
    EnvironmentChanged,
)
from repromatrix.executors.protocol import Task


@dataclass(frozen=True)
class ContainerEnvironment:
    name: str
    archive: Path | None
    minor: str
    context: BackendContext
    wheels: MountedWheels | None = None
    """The lock's wheels, where the image lacks them and each container gets them as mounts."""

    @contextmanager
    def task(self, attempt: Attempt) -> Iterator[Task]:
        settings, folder, program, own = self.context.settings, attempt.folder, attempt.program, {}
        if program.network and settings.ca_bundle:
            own = dict.fromkeys(CERTIFICATE_VARIABLES, "/build/ca-bundle.crt")
        attempt.aliases = {PREFIX: "<environment>"}
        argv, variables = attempt.prepare(CellView(ROOT, PREFIX, f"{PREFIX}/bin/python", own))
        binds = [*(self.wheels.binds if self.wheels else ()), *attempt_mounts(attempt, self.minor)]
        options = {
            "entrypoint": argv,
            "environment": variables,
            "working_dir": f"{ROOT}/{attempt.cwd}",
            "mounts": list(map(docker_mount, binds)),
        }
        yield ContainerTask(self.name, self.archive, self.minor, folder, program, settings, options)
        if self.wheels:
            log = folder / "log"
            # In an image, root may write among the packages, and others get another error.
            if log.exists() and b"read-only file system" in log.read_bytes().lower():
                raise EnvironmentChanged
            self.wheels.folder.require_intact()
