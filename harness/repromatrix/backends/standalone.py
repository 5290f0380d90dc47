"""Install a lock as an ordinary virtual environment, which needs nothing from the cache."""

import os
import shutil
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path

from repromatrix.backends.editable import ProjectCopy, project_copy
from repromatrix.backends.protocol import BuildLog, BuildSpec
from repromatrix.backends.venv import sharing
from repromatrix.backends.venv.backend import VenvBackend
from repromatrix.backends.venv.folders import site_packages
from repromatrix.errors import InstallError
from repromatrix.resolve.lock import PROJECT, Lock
from repromatrix.settings import Source
from repromatrix.store.gc import blocks_under
from repromatrix.system.folders import hold, remove_tree

_OWN_PYTHON = "base"
# setuptools learnt the standard editable install in August 2022.
_EDITABLE_SETUPTOOLS = datetime(2022, 12, 31, tzinfo=UTC)


class StandaloneVenv(VenvBackend):
    """Installs as the venv backend does, and then cuts every tie to the cache."""

    def make(
        self, spec: BuildSpec, prefix: Path, final: Path, import_path: Sequence[Path], log: BuildLog
    ) -> None:
        """Install the lock in the empty folder `prefix`, which will be moved to `final`."""
        site = site_packages(prefix, spec.lock.minor)
        with self._keeping_base(spec.lock), hold(self._cache / "uv.use", shared=True):
            self._install_unedited(spec, prefix, site, log)
            self._bring_python(spec.lock, prefix, final)
            _copy_shared_files(prefix)
        self.context.note_build(sum(blocks_under(site).values()))
        if import_path:
            (site / "project.pth").write_text("".join(map(_path_line, import_path)), "utf-8")

    def add_tools(self, names: Sequence[str], lock: Lock, prefix: Path, *, dated: bool) -> None:
        """Install the wheels of further packages, and move none of the lock's."""
        self._sources.settings.require(Source.INDEX, "they come from the index")
        flags = [f"--python={prefix}/bin/python", "--link-mode=copy", "--only-binary=:all:"]
        if dated and lock.dates.as_of:
            flags.append(f"--exclude-newer={lock.dates.as_of.isoformat()}")
        pins = "".join(f"{x.name}=={x.version}\n" for x in lock.packages)
        (prefix / "pins.txt").write_text(pins, "utf-8")
        try:
            with hold(self._cache / "uv.use", shared=True):
                self._sources.uv.run("pip", "install", *flags, "-c", "pins.txt", *names, cwd=prefix)
        finally:
            (prefix / "pins.txt").unlink()

    def add_project(
        self,
        checkout: Path,
        snapshot: Path,
        lock: Lock,
        prefix: Path,
        try_out: Callable[[], None],
        say: Callable[[str], None],
    ) -> None:
        """Install the project as editable, or as a copy where that fails, or `try_out` raises."""
        site = site_packages(prefix, lock.minor)
        with project_copy(snapshot, self._scratch) as copy:
            self._install_project(copy, lock, prefix)
            of_the_wheel = copy.files_in(site)
            try:
                if not str(checkout).isprintable():
                    raise InstallError("its path cannot be written in a .pth file")
                self._install_project(copy, _with_newer_setuptools(lock), prefix, "--editable")
                copy.require_found(of_the_wheel, prefix / "bin/python", self.context.stop)
                try_out()
                copy.hand_over(site, checkout)
            except InstallError as error:
                self._install_project(copy, lock, prefix)
                try_out()
                say(f"the project is installed as a copy, since it cannot be editable: {error}")

    def _install_project(self, copy: ProjectCopy, lock: Lock, prefix: Path, *flags: str) -> None:
        with hold(self._cache / "uv.use", shared=True):
            if earlier := copy.installed_in(site_packages(prefix, lock.minor)):
                python = f"--python={prefix}/bin/python"
                self._sources.uv.run("pip", "uninstall", python, earlier.name)
            copy.reset()
            what = ("--link-mode=copy", *flags, str(copy.folder))
            self._build(PROJECT, lock, prefix, lock.project_flags(), *what, private=False)
        copy.reset()

    def _install_unedited(self, spec: BuildSpec, prefix: Path, site: Path, log: BuildLog) -> None:
        """Install from the cache, or afresh if some attempt has written to its files."""
        for private in (False, True):
            for child in prefix.iterdir():
                if child.is_symlink() or child.is_file():
                    child.unlink()
                else:
                    remove_tree(child)
            self._install(spec, prefix, log, private=private, with_project=False)
            (site / "_repromatrix_probe.pth").unlink()
            for setting in prefix.glob("*.toml"):  # left from source builds
                setting.unlink()
            with hold(self._cache / "seal.lock"):
                if not sharing.stamp(site).edited:
                    return

    def _bring_python(self, lock: Lock, prefix: Path, final: Path) -> None:
        """Give the environment its own copy of a Python that lives in the cache."""
        python = (prefix / "bin/python").resolve()
        if not python.is_relative_to(self._cache):
            return
        base, own = python.parents[1], prefix / _OWN_PYTHON
        if (base / "conda-meta").is_dir():
            self._sources.conda.clone(base, own, final / _OWN_PYTHON)
        else:
            shutil.copytree(base, own, symlinks=True)
        for link in (x for x in prefix.glob("bin/python*") if x.is_symlink()):
            link.unlink()
        flags = ["--system-site-packages"] if lock.conda else []
        self._sources.uv.run(
            "venv", "--no-project", "--allow-existing", *flags, f"--python={own}/bin/python", prefix
        )


def _path_line(folder: Path) -> str:
    """Return the line of a .pth file that adds a folder. Python reads the file as text."""
    path = str(folder)
    return f"{path}\n" if path.isprintable() else f"import sys; sys.path.append({path!a})\n"


def _with_newer_setuptools(lock: Lock) -> Lock:
    if not lock.dates.as_of or lock.dates.as_of >= _EDITABLE_SETUPTOOLS:
        return lock
    dates = lock.dates.moving("setuptools", _EDITABLE_SETUPTOOLS)
    return lock.model_copy(update={"dates": dates, "build_tools": {}})


def _copy_shared_files(prefix: Path) -> None:
    """Replace hard links by copies, so that an edit here or in the cache stays where it is made."""
    spare = prefix / ".copying"
    for folder, _, names in os.walk(prefix):
        for path in (Path(folder, name) for name in names):
            if not path.is_symlink() and path.stat().st_nlink > 1:
                shutil.copy2(path, spare)
                spare.replace(path)
