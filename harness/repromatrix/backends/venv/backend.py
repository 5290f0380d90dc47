"""The embedded backend: a virtual environment per distinct lock. It is not a sandbox."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from repromatrix.runner.attempt import GUEST
from repromatrix.backends.venv import integrity as seal
from repromatrix.executors.local import Launcher
from repromatrix.backends.protocol import EnvironmentChanged, Identity, Recipe
from repromatrix.backends.host_process import VenvEnvironment
from repromatrix.digest import digest
from repromatrix.errors import HostError, InstallError, RepromatrixError
from repromatrix.resolve.lock import Lock
from repromatrix.system.folders import hold, remove_tree
from repromatrix.system.textfile import write_atomically
from repromatrix.resolve.sources import Toolbox

ENVIRONMENTS = "environments"


class VenvBackend:
    """`environments/KEY/ready` names a finished folder beside it; any other is half-made."""

    name = "venv"

    def __init__(self, tools: Toolbox, scratch: Path, launcher: Launcher) -> None:
        self._tools = tools
        self._scratch = scratch
        self._launcher = launcher
        self._cache = tools.settings.cache.resolve()

    def identify(self, recipe: Recipe) -> Identity:
        lock = recipe.lock
        python = None if lock.conda else self._tools.pythons.get(lock.python)
        return Identity(digest(lock.key, python, recipe.project and recipe.project.key))

    @contextmanager
    def environment(
        self, recipe: Recipe, log: Callable[[str], object], *, private: bool = False
    ) -> Iterator[VenvEnvironment]:
        if private:
            prefix = Path(tempfile.mkdtemp(dir=self._scratch))
            try:
                self._install(recipe, prefix, log, private=True)
                yield VenvEnvironment(prefix, recipe.lock, self._launcher, self._tools.settings)
            finally:
                remove_tree(prefix)
            return
        home = self._cache / ENVIRONMENTS / digest(self.identify(recipe), _probe_hook())
        # `gc` takes this lock alone, and so never removes an environment in use.
        with hold(home.with_suffix(".use"), shared=True):
            with hold(home / "making"):
                environment = self._reuse(recipe, home) or self._make(recipe, home, log)
                (home / "ready").touch()
            try:
                yield environment
            except EnvironmentChanged:
                self._discard(environment, home)
                raise

    def _reuse(self, recipe: Recipe, home: Path) -> VenvEnvironment | None:
        try:
            name, listing = (home / "ready").read_text().split()
        except (OSError, ValueError):
            return None
        environment = self._shared(home / name, recipe, listing)
        if environment.is_intact():
            return environment
        self._discard(environment, home)
        return None

    def _make(self, recipe: Recipe, home: Path, log: Callable[[str], object]) -> VenvEnvironment:
        prefix = Path(tempfile.mkdtemp(prefix="", dir=home))
        prefix.chmod(0o755)
        try:
            with hold(self._cache / "uv.use", shared=True):
                site = self._install(recipe, prefix, log, private=False)
                with hold(self._cache / "seal.lock"):
                    seal.seal(site)
        except BaseException:
            remove_tree(prefix)
            raise
        found = seal.inspect(site)
        environment = self._shared(prefix, recipe, found.listing)
        if found.edited:
            self._discard(environment, home)
            raise EnvironmentChanged
        write_atomically(home / "ready", f"{prefix.name} {found.listing}")
        return environment

    def _shared(self, prefix: Path, recipe: Recipe, listing: str) -> VenvEnvironment:
        return VenvEnvironment(prefix, recipe.lock, self._launcher, self._tools.settings, listing)

    def _discard(self, environment: VenvEnvironment, home: Path) -> None:
        """Its folder stays for `gc`, since another attempt may still be running in it."""
        (home / "ready").unlink(missing_ok=True)
        with suppress(OSError):
            if spoilt := seal.owners(environment.site, seal.inspect(environment.site).edited):
                with hold(self._cache / "uv.use"):
                    self._tools.uv.run("cache", "clean", "--force", *spoilt)

    def _install(
        self, recipe: Recipe, prefix: Path, log: Callable[[str], object], *, private: bool
    ) -> Path:
        lock, uv = recipe.lock, self._tools.uv
        log(f"installing {len(lock.packages)} packages in {prefix}\n")
        if lock.conda:
            base = self._tools.conda.prefix(lock.conda) / "bin/python"
            uv.run("venv", "--no-project", "--system-site-packages", f"--python={base}", prefix)
        else:
            python = self._tools.pythons.get(lock.python).path
            uv.run("venv", "--no-project", f"--python={python}", prefix)
        (prefix / "lock.txt").write_text(lock.requirements(), "utf-8")
        locked = ("--require-hashes", "-r", "lock.txt")
        if private or not self._install_from_cache(lock, prefix, *locked):
            self._pip_install(prefix, lock.install_flags(), *locked, private=private)
        if recipe.project:
            with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
                copy = shutil.copytree(recipe.project.path, f"{folder}/project", symlinks=True)
                self._pip_install(prefix, [lock.dates.uv_flags(), []], copy, private=False)
        site = next(prefix.glob("lib/python*/site-packages"), None)
        if site is None:
            raise HostError(f"{prefix} was removed while it was being made; rerun")
        (site / "_repromatrix_probe.pth").write_text(_probe_hook())
        return site

    def _install_from_cache(self, lock: Lock, prefix: Path, *what: str) -> bool:
        """Hashes fix the wheels, so the index has nothing to add. A build's tools have none."""
        if any(package.from_source for package in lock.packages):
            return False
        try:
            self._pip_install(prefix, [["--offline"]], *what, private=False)
        except RepromatrixError:
            return False
        return True

    def _pip_install(self, prefix: Path, tries: list[list[str]], *what: str, private: bool) -> None:
        for flags in tries:
            try:
                self._tools.uv.run(
                    *("pip", "install", "--no-deps", f"--python={prefix}/bin/python"),
                    *(*flags, *what),
                    cwd=prefix,
                    private_cache=private,
                )
                return
            except InstallError:
                if flags is tries[-1]:
                    raise


def _probe_hook() -> str:
    return (GUEST / "probe.pth").read_text()
