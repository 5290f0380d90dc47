"""Make one virtual environment for each distinct lock, and reuse it while it is intact."""

from repromatrix.backends.editable import project_copy
import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from repromatrix.backends.footprint import Part
from repromatrix.backends.host_process import HostEnvironment, why_host_cannot
from repromatrix.backends.local_packages import copy_local_packages
from repromatrix.backends.protocol import (
    Attempt,
    Backend,
    BackendContext,
    BuildLog,
    BuildSpec,
    Capabilities,
    EnvironmentChanged,
)
from repromatrix.backends.venv.cleanup import cache_items, sweep
from repromatrix.backends.venv.folders import SharedFolder, SharedFolders, site_packages
from repromatrix.backends.venv.footprint import held_in, parts_of, sole_download
from repromatrix.backends.venv.wheels import install_wheels
from repromatrix.digest import digest
from repromatrix.errors import HostError, InstallError
from repromatrix.executors.protocol import Task
from repromatrix.guest import GUEST
from repromatrix.problems import Problem
from repromatrix.resolve.local import FOLDER as LOCAL
from repromatrix.resolve.lock import BUILT_UNDATED, PROJECT, Lock, hash_flags
from repromatrix.resolve.uv_output import blame_install
from repromatrix.store.gc import CacheItem, blocks_under, in_use
from repromatrix.store.keys import Identity
from repromatrix.study.job import Job
from repromatrix.system.days import today
from repromatrix.system.folders import remove_tree
from repromatrix.system.textfile import write_text


class SharedVenv(HostEnvironment):
    """An environment whose files are hard links to those of others, and are checked for edits."""

    def __init__(self, folder: SharedFolder, minor: str, context: BackendContext) -> None:
        super().__init__(folder.prefix, folder.prefix / "bin/python", minor, context)
        self._folder = folder

    @contextmanager
    def task(self, attempt: Attempt) -> Iterator[Task]:
        bytecode = self._folder.bytecode()
        with super().task(attempt) as task:
            yield task
        now = self._folder.require_intact()
        if not bytecode.is_intact(now):
            raise EnvironmentChanged
        bytecode.give(now)


class VenvBackend(Backend):
    name = "venv"
    capabilities = Capabilities(conda_packages=True)

    def __init__(self, context: BackendContext) -> None:
        super().__init__(context)
        self._sources = context.sources
        self._scratch = context.scratch
        self._cache = context.sources.settings.cache.resolve()

    def identify(self, spec: BuildSpec) -> Identity:
        lock, project = spec.lock, spec.project and spec.project.key
        found = None if lock.conda else self._sources.pythons.get(lock.python)
        python = found and (str(found.path), found.version)
        fields: dict[str, object] = {"lock": lock.key, "python": python, "project": project}
        if tools := lock.install_flags()[0] or (project and lock.dates.uv_flags()):
            fields["tools"] = tools
        if lock.only_dated_tools:
            fields["only_dated_tools"] = True
        if project and (held := lock.build_files([PROJECT])):
            fields["project_tools"] = held
        return Identity(self.name, digest(fields), parts=(fields,))

    def why_unavailable(self, job: Job) -> Problem | str | None:
        return why_host_cannot(job) or self._sources.pythons.why_unavailable(job.cell.python)

    def host_paths(self, pythons: Iterable[str]) -> list[Path]:
        return [found.path for found in map(self._sources.pythons.find, pythons) if found]

    @contextmanager
    def environment(
        self, spec: BuildSpec, log: BuildLog, *, private: bool = False
    ) -> Iterator[HostEnvironment]:
        minor = spec.lock.minor
        with self._keeping_base(spec.lock):
            if private:
                prefix = Path(tempfile.mkdtemp(dir=self._scratch))
                try:
                    self._install(spec, prefix, log, private=True)
                    yield HostEnvironment(prefix, prefix / "bin/python", minor, self.context)
                finally:
                    remove_tree(prefix)
                return
            key = digest(self.identify(spec).digest, _probe_hook())
            install = partial(self._install, spec, log=log, private=False)
            with SharedFolders(self.context, minor, needs="bin/python").use(key, install) as folder:
                yield SharedVenv(folder, minor, self.context)

    def parts_of(self, spec: BuildSpec) -> list[Part]:
        return parts_of(spec.lock, self._sources)

    def held_parts(self) -> set[str]:
        return held_in(self._cache)

    def cache_items(self) -> Iterator[CacheItem]:
        return cache_items(self._cache)

    def sweep(self) -> None:
        sweep(self._cache)

    @contextmanager
    def _keeping_base(self, lock: Lock) -> Iterator[None]:
        """Install the lock's part from conda-forge, if it has one, and keep `gc` from that."""
        if not lock.conda:
            yield
            return
        base = self._sources.conda.folder_for(lock.conda)
        with in_use(base.with_suffix(".use")):
            is_new = not base.exists()
            self._sources.conda.prefix(lock.conda)
            if is_new:
                # Many of its files are copies, so the packages may take as much again.
                self.context.note_build(2 * sum(blocks_under(base).values()))
            yield

    def _install(
        self,
        spec: BuildSpec,
        prefix: Path,
        log: BuildLog,
        *,
        private: bool,
        with_project: bool = True,
    ) -> None:
        lock, uv = spec.lock, self._sources.uv
        lock.require_sources(self._sources.settings)
        log(f"installing {len(lock.packages)} packages in {prefix}\n")
        if lock.conda:
            base = self._sources.conda.folder_for(lock.conda) / "bin/python"
            uv.run("venv", "--no-project", "--system-site-packages", f"--python={base}", prefix)
        else:
            python = self._sources.pythons.get(lock.python).path
            uv.run("venv", "--no-project", f"--python={python}", prefix)
        write_text(prefix / "lock.txt", lock.requirements())
        copy_local_packages(spec, prefix, self.context)
        wheels = lock.requirements((x for x in lock.packages if not x.from_source), private=True)
        python = (prefix / "bin/python").resolve()
        try:
            with sole_download(lock, self._sources):
                install_wheels(uv, wheels, prefix, python, runs_in=prefix, private=private)
        except InstallError as error:
            raise blame_install(error) from None
        for package in (each for each in lock.packages if each.from_source):
            (prefix / "part.txt").write_text(lock.requirements([package], private=True), "utf-8")
            tries = [_apart(package.name, flags, prefix) for flags in lock.install_flags([package])]
            what = (*hash_flags([package]), "-r", "part.txt")
            self._build(package.name, lock, prefix, tries, *what, private=private)
        (prefix / "part.txt").unlink(missing_ok=True)
        remove_tree(prefix / LOCAL)
        if spec.project and with_project:
            with project_copy(spec.project.path, self._scratch) as copy:
                copy.reset()
                flags = lock.project_flags()
                self._build(PROJECT, lock, prefix, flags, str(copy.folder), private=False)
        site = site_packages(prefix, lock.minor)
        if not site.exists():
            raise HostError(f"{prefix} was removed while it was being made; rerun")
        (site / "_repromatrix_probe.pth").write_text(_probe_hook())

    def _build(
        self, name: str, lock: Lock, prefix: Path, tries: list[list[str]], *what: str, private: bool
    ) -> None:
        """Install from source with each set of flags in turn, and note if the first failed."""
        files = lock.build_files([name])
        for file, text in files.items():
            (prefix / file).write_text(text, "utf-8")
        install = ("pip", "install", "--no-deps", f"--python={prefix}/bin/python")
        for failed, flags in enumerate(tries):
            try:
                self._sources.uv.run(*install, *flags, *what, cwd=prefix, private_cache=private)
                break
            except InstallError as error:
                blamed = blame_install(error)
                if blamed is not error or failed == len(tries) - 1:
                    raise blamed from None
        if failed:
            with (prefix / BUILT_UNDATED).open("a") as listing:
                listing.write(f"{name}\n")
        for file in files:
            (prefix / file).unlink()


def _apart(package: str, flags: list[str], folder: Path) -> list[str]:
    """Add the flag with which uv keeps this build apart from those made with other tools.

    uv's cache of built wheels ignores the date, and heeds the variables that a build is given.
    """
    is_dated = any(flag.startswith("--exclude-newer=") for flag in flags)
    tools = digest(flags if is_dated else [*flags, str(today())])
    setting = f'{json.dumps(package)} = {{ REPROMATRIX_BUILD_TOOLS = "{tools}" }}'
    (folder / f"{tools}.toml").write_text(f"[extra-build-variables]\n{setting}\n", "utf-8")
    return [*flags, f"--config-file={tools}.toml"]


def _probe_hook() -> str:
    return (GUEST / "probe.pth").read_text()
