"""Install a lock as an ordinary virtual environment, which needs nothing from the cache."""

import os
import shutil
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path

from repromatrix.backends.protocol import BuildLog, BuildSpec
from repromatrix.backends.venv import sharing
from repromatrix.backends.venv.backend import VenvBackend
from repromatrix.errors import InstallError
from repromatrix.resolve.conda import run_rattler
from repromatrix.resolve.lock import PROJECT, Lock
from repromatrix.system.folders import hold, remove_tree

_OWN_PYTHON = "base"
# setuptools learnt the standard editable install in August 2022.
_EDITABLE_SETUPTOOLS = datetime(2022, 12, 31, tzinfo=UTC)


class StandaloneVenv(VenvBackend):
    """Installs as the venv backend does, and then cuts every tie to the cache."""

    def make(
        self,
        spec: BuildSpec,
        prefix: Path,
        project: Path | None,
        import_path: Sequence[Path],
        log: BuildLog,
        say: Callable[[str], None],
    ) -> None:
        """Fill the empty folder `prefix`. `project` is the folder that `spec.project` copies."""
        site = prefix / f"lib/python{spec.lock.minor}/site-packages"
        with hold(self._cache / "uv.use", shared=True):
            self._install_unedited(spec, prefix, site, log, with_project=False)
            try:
                if project:
                    self._install_editable(project, spec.lock, prefix)
            except InstallError as error:
                self._install_unedited(spec, prefix, site, log, with_project=True)
                say(f"the project is installed as a copy, since it cannot be editable: {error}")
            self._bring_python(spec.lock, prefix)
            _copy_shared_files(prefix)
        if import_path:
            (site / "project.pth").write_bytes(b"".join(bytes(x) + b"\n" for x in import_path))

    def _install_unedited(
        self, spec: BuildSpec, prefix: Path, site: Path, log: BuildLog, *, with_project: bool
    ) -> None:
        """Install from the cache, or afresh if some attempt has written to its files."""
        for private in (False, True):
            for child in prefix.iterdir():
                child.unlink() if child.is_symlink() or child.is_file() else remove_tree(child)
            self._install(spec, prefix, log, private=private, with_project=with_project)
            (site / "_repromatrix_probe.pth").unlink()
            for setting in prefix.glob("*.toml"):  # left from source builds
                setting.unlink()
            with hold(self._cache / "seal.lock"):
                sharing.stamp(site)
            if not sharing.inspect(site).edited:
                return

    def _install_editable(self, project: Path, lock: Lock, prefix: Path) -> None:
        dates = lock.dates
        if dates.as_of and dates.as_of < _EDITABLE_SETUPTOOLS:
            dates = dates.moving("setuptools", _EDITABLE_SETUPTOOLS)
            lock = lock.model_copy(update={"dates": dates, "build_tools": {}})
        # uv cuts a path at a "#", and would then blame the host.
        if "#" in str(project):
            raise InstallError("uv cannot read a path with a '#' in it")
        self._build(
            PROJECT, lock, prefix, lock.project_flags(), "--editable", str(project), private=False
        )

    def _bring_python(self, lock: Lock, prefix: Path) -> None:
        """Give the environment its own copy of a Python that lives in the cache."""
        python = (prefix / "bin/python").resolve()
        if not python.is_relative_to(self._cache):
            return
        base, own = python.parents[1], prefix / _OWN_PYTHON
        if (base / "conda-meta").is_dir():
            _clone_conda_prefix(base, own, self._cache / "conda/packages")
        else:
            shutil.copytree(base, own, symlinks=True)
        for link in (x for x in prefix.glob("bin/python*") if x.is_symlink()):
            link.unlink()
        flags = ["--system-site-packages"] * bool(lock.conda)
        self._sources.uv.run(
            "venv", "--no-project", "--allow-existing", *flags, f"--python={own}/bin/python", prefix
        )


def _clone_conda_prefix(old: Path, new: Path, packages: Path) -> None:
    """Install the same packages again, since conda writes a prefix's path into its files."""
    import rattler

    async def install() -> None:
        records = [rattler.PrefixRecord.from_path(x) for x in old.glob("conda-meta/*.json")]
        await rattler.install(
            list(records), new, cache_dir=packages, execute_link_scripts=False, show_progress=False
        )

    run_rattler(install)


def _copy_shared_files(prefix: Path) -> None:
    """Replace hard links by copies, so that an edit here or in the cache stays where it is made."""
    spare = prefix / ".copying"
    for folder, _, names in os.walk(prefix):
        for path in (Path(folder, name) for name in names):
            if not path.is_symlink() and path.stat().st_nlink > 1:
                shutil.copy2(path, spare)
                spare.replace(path)
