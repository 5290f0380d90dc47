"""Run attempts in one virtual environment."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from repromatrix.backends.protocol import EnvironmentChanged
from repromatrix.backends.venv import integrity as seal
from repromatrix.backends.venv.bytecode import SharedBytecode
from repromatrix.cuda.gpus import Gpu
from repromatrix.errors import UnavailableError
from repromatrix.executors.local import Launcher
from repromatrix.resolve.lock import Lock
from repromatrix.runner.attempt import Attempt, default_memory
from repromatrix.settings import Settings
from repromatrix.system.folders import remove_tree

_SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"


class VenvEnvironment:
    def __init__(
        self,
        prefix: Path,
        lock: Lock,
        launcher: Launcher,
        settings: Settings,
        listing: str | None = None,
    ) -> None:
        """`listing` is the seal's digest; a private environment has none."""
        self.name = str(prefix)
        self._minor = ".".join(lock.python.split(".")[:2])
        self.site = prefix / f"lib/python{self._minor}/site-packages"
        self._launcher = launcher
        self._settings = settings
        self._listing = listing

    def is_intact(self) -> bool:
        try:
            found = seal.inspect(self.site)
        except OSError:
            return False
        has_python = Path(self.name, "bin/python").exists()
        return has_python and found.listing == self._listing and not found.edited

    def run(self, attempt: Attempt, gpus: Sequence[Gpu]) -> None:
        variables = self._prepare(attempt, gpus)
        argv = attempt.write_order(
            str(attempt.folder),
            self.name,
            memory=attempt.job.repro.spec.memory or (default_memory() * self._launcher.is_local),
            follows_harness=self._launcher.is_local,
        )
        if self._listing is None:
            self._launcher.launch(attempt, argv, variables)
            return
        bytecode = SharedBytecode(self._settings.cache / "bytecode", self.site, self._minor)
        bytecode.take()
        self._launcher.launch(attempt, argv, variables)
        if not (self.is_intact() and bytecode.is_intact()):
            raise EnvironmentChanged
        bytecode.give()

    def shell(self, attempt: Attempt, gpus: Sequence[Gpu], command: Sequence[str]) -> int:
        variables = self._prepare(attempt, gpus) | {"TERM": os.environ.get("TERM", "dumb")}
        return subprocess.run(command, cwd=attempt.folder / "work", env=variables).returncode

    def _prepare(self, attempt: Attempt, gpus: Sequence[Gpu]) -> dict[str, str]:
        base = Path(self.name, "bin/python").resolve().parents[1]
        attempt.aliases[self.name] = "<environment>"
        attempt.aliases[f"{base}/lib/python{self._minor}/"] = "<python>/"
        for mount in attempt.job.repro.mounts:
            link = attempt.folder / "work" / mount.target
            if link.resolve() == mount.host:
                continue
            if not link.parent.resolve().is_relative_to(attempt.folder.resolve()):
                raise UnavailableError(f"only Docker can mount {mount.target} inside another mount")
            # As a mount would, hide what the copy has there.
            if link.is_dir() and not link.is_symlink():
                remove_tree(link)
            link.unlink(missing_ok=True)
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(mount.host)
        own = {"PATH": f"{self.name}/bin:{_SYSTEM_PATH}", "VIRTUAL_ENV": self.name}
        if gpus:
            own["CUDA_VISIBLE_DEVICES"] = ",".join(gpu.uuid for gpu in gpus)
        if attempt.job.repro.spec.network and self._settings.ca_bundle:
            own["SSL_CERT_FILE"] = own["REQUESTS_CA_BUNDLE"] = str(self._settings.ca_bundle)
        return attempt.variables(str(attempt.folder), own)
