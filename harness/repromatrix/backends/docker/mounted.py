"""Install a lock's wheels on the host, to be mounted into an image that has all but them.

Nothing of a package runs on the host: a wheel is only unpacked, and the image's own Python chooses
the wheels and compiles their bytecode.
"""

import json
import os
import re
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from repromatrix.backends.build_context import PREFIX
from repromatrix.backends.docker.container import owner_labels, run_to_end
from repromatrix.backends.docker.engine import Engine
from repromatrix.backends.docker.gpu_access import NO_REQUEST, container_with
from repromatrix.backends.protocol import BackendContext, BuildLog
from repromatrix.backends.venv import sharing
from repromatrix.backends.venv.folders import SharedFolder, SharedFolders, site_packages
from repromatrix.backends.venv.wheels import install_wheels
from repromatrix.digest import digest
from repromatrix.errors import HostError, InstallError
from repromatrix.guest import GUEST
from repromatrix.resolve.lock import Lock
from repromatrix.system.folders import hold
from repromatrix.system.textfile import write_atomically

_MACHINES = ("x86_64", "aarch64")
_GLIBC_LEVELS = (17, 28, *range(31, 41))
"""Those that uv's --python-platform knows."""


class CannotMount(Exception):
    """Mounted wheels might differ from those that a build would install."""


@dataclass(frozen=True)
class ImageContents:
    python: str
    machine: str
    glibc: str
    paths: Mapping[str, bool]
    """What is in the environment already, and whether each is a folder."""

    @property
    def platform(self) -> str:
        found = re.match(r"glibc 2\.(\d+)", self.glibc)
        levels = [x for x in _GLIBC_LEVELS if found and x <= int(found[1])]
        if not levels or self.machine not in _MACHINES:
            raise CannotMount(f"uv cannot choose wheels for {self.machine} {self.glibc}")
        return f"{self.machine}-manylinux_2_{levels[-1]}"


@dataclass(frozen=True)
class MountedWheels:
    folder: SharedFolder
    paths: Sequence[str]
    """What to mount, each at the same place in the image's environment."""


class WheelMounter:
    def __init__(self, engine: Engine, context: BackendContext) -> None:
        self._engine = engine
        self._context = context
        self._cache = context.sources.settings.cache.resolve()

    @contextmanager
    def wheels(self, lock: Lock, image: str, kept: Path, log: BuildLog) -> Iterator[MountedWheels]:
        """Yield the lock's wheels, installed for an image whose description is in `kept`."""
        if os.statvfs(self._cache).f_flag & getattr(os, "ST_NOEXEC", 0):
            raise CannotMount("the cache is on a disk that is mounted noexec")
        contents = self._describe(image, kept)
        lock.require_sources(self._context.sources.settings)
        wheels = lock.requirements((x for x in lock.packages if x.is_remote_wheel), private=True)
        key = digest("mounted", wheels, contents.python, contents.platform)
        install = partial(self._install, wheels, lock.minor, contents, log)
        with SharedFolders(self._context, lock.minor, needs="lib").use(key, install) as folder:
            # Another probe with these wheels must not see their bytecode half-written.
            with hold(folder.prefix.parent / "compiling"):
                self._compile(folder, image, log)
                paths = list(_to_mount(folder.prefix, "", contents.paths))
            yield MountedWheels(folder, paths)

    def _describe(self, image: str, kept: Path) -> ImageContents:
        with hold(kept.with_suffix(".describing")):
            with suppress(OSError, ValueError, TypeError):
                return ImageContents(**json.loads(kept.read_bytes()))
            text = self._run(image, ["describe", PREFIX], {})
            write_atomically(kept, text)
        return ImageContents(**json.loads(text))

    def _install(
        self, wheels: str, minor: str, contents: ImageContents, log: BuildLog, prefix: Path
    ) -> None:
        log(f"installing wheels in {prefix}, to mount them\n")
        (prefix / "lib").mkdir()
        (prefix / "lib64").symlink_to("lib")  # some systems' Pythons use both
        uv, host = self._context.sources.uv, Path(sys.executable)
        target = (f"--python-version={contents.python}", f"--python-platform={contents.platform}")
        try:
            install_wheels(
                uv, wheels, prefix, host, runs_in=Path(PREFIX), flags=("--no-build", *target)
            )
        except InstallError as error:
            raise CannotMount(str(error)) from None
        for name in ("lib64", ".lock"):
            (prefix / name).unlink(missing_ok=True)
        # uv lays the folder out for the Python that it is run with.
        for folder in [*prefix.glob("lib/python3*"), *prefix.glob("include/site/python3*")]:
            folder.rename(folder.with_name(f"python{minor}"))
        site_packages(prefix, minor).mkdir(parents=True, exist_ok=True)

    def _compile(self, folder: SharedFolder, image: str, log: BuildLog) -> None:
        """Compile what no environment has yet, since an attempt cannot write its bytecode."""
        if not folder.bytecode().uncompiled():
            return
        # Probes that run side by side have most of their files in common.
        with hold(folder.pool / f"{folder.minor}.compiling"):
            bytecode = folder.bytecode()
            if not (sources := bytecode.uncompiled()):
                return
            log(f"compiling {len(sources)} files\n")
            with tempfile.NamedTemporaryFile("w", dir=self._context.scratch) as listing:
                json.dump(sources, listing)
                listing.flush()
                mounts = {"/site": (folder.site, True), "/sources": (Path(listing.name), False)}
                bytecode.note_invalid(json.loads(self._run(image, ["compile", *mounts], mounts)))
            bytecode.give(sharing.inspect(folder.site))

    def _run(
        self, image: str, words: Sequence[str], mounts: Mapping[str, tuple[Path, bool]]
    ) -> str:
        """Run guest/image_tools.py on the image's Python, and return what it prints."""
        program, alive = (
            (GUEST / "image_tools.py").read_text(),
            self._context.scratch / "tools-alive",
        )
        options = {
            "entrypoint": [f"{PREFIX}/bin/python", "-I", "-S", "-B", "-c", program, *words],
            "environment": {},
            "mounts": [bind(host, target, rw) for target, (host, rw) in mounts.items()],
            "network_mode": "none",
            "labels": owner_labels(alive),
        }
        with (
            hold(alive, shared=True),
            container_with(self._engine, image, NO_REQUEST, options) as container,
        ):
            state, said = run_to_end(container, self._context.stop)
            if status := state["ExitCode"]:
                raise HostError(
                    f"the image {image} could not {words[0]} its packages ({said or status}); "
                    "check the disk and the memory, then rerun"
                )
            return str(container.logs(stderr=False).decode())


def bind(host: Path, target: str, writable: bool) -> Any:
    return {"Type": "bind", "Source": str(host), "Target": target, "ReadOnly": not writable}


def _to_mount(prefix: Path, inside: str, in_image: Mapping[str, bool]) -> Iterator[str]:
    """Yield the fewest paths that add a folder's files to the image's, and hide none of those."""
    for child in sorted((prefix / inside).iterdir()):
        path = os.path.join(inside, child.name)
        if path not in in_image:
            yield path
        elif in_image[path] and child.is_dir():
            yield from _to_mount(prefix, path, in_image)
        else:
            raise CannotMount(f"both a wheel and the image have {path}")
