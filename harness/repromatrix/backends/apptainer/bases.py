"""Get base images as SIF files: one that a setting names, or one pulled from a registry."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

from repromatrix.backends.apptainer.registry import is_deleted
from repromatrix.backends.protocol import BackendContext
from repromatrix.digest import digest, file_hash
from repromatrix.errors import HostError, UnavailableError
from repromatrix.problems import Problem
from repromatrix.settings import Source, is_image_file
from repromatrix.store.gc import in_use
from repromatrix.system.folders import hold
from repromatrix.system.process import run_program
from repromatrix.system.textfile import write_atomically
from repromatrix.text import one_line

_REFUSED = re.compile(r"MANIFEST_UNKNOWN|manifest unknown|NAME_UNKNOWN|DENIED|UNAUTHORIZED")


def base_file(name: str, folder: Path) -> Path:
    return Path(name) if is_image_file(name) else folder / f"base-{digest(name)}.sif"


class BaseFiles:
    def __init__(self, program: str | None, folder: Path, context: BackendContext) -> None:
        self._program = program
        self._folder = folder
        self._context = context
        self._refused: set[str] = set()
        self._is_deleted = cache(partial(is_deleted, settings=context.settings))

    @contextmanager
    def use(self, name: str) -> Iterator[Path]:
        """Yield a base's file, pulled if need be, and keep `gc` from it meanwhile."""
        if is_image_file(name):
            if not Path(name).is_file():
                raise UnavailableError(
                    f"there is no base image {name}",
                    "make it with `apptainer pull`, or mend the setting that names it",
                )
            yield Path(name)
            return
        image = base_file(name, self._folder)
        with in_use(image.with_suffix(".use")):
            with hold(image.with_suffix(".making")):
                if not image.exists():
                    self._pull(name, image)
                    self._context.note_pull(image.stat().st_size)
            yield image

    def digest(self, name: str) -> str:
        """Return the SHA-256 of a base's file, which is read once for each state of it."""
        with self.use(name) as image:
            status = image.stat()
            kept = self._folder / f"{digest(str(image), status.st_size, status.st_mtime_ns)}.sha256"
            with hold(kept.with_suffix(".hashing")):
                if not kept.exists():
                    write_atomically(kept, file_hash(image))
            return f"sha256:{kept.read_text()}"

    def note_digest(self, name: str) -> None:
        """Remember a pulled base's digest, so that its results are found after it is freed."""
        if not is_image_file(name):
            note = base_file(name, self._folder).with_suffix(".digest")
            write_atomically(note, self.digest(name))

    def former_digest(self, name: str) -> str | None:
        """Return the digest of a base that was pulled and has been freed."""
        base = base_file(name, self._folder)
        note = base.with_suffix(".digest")
        is_freed = not is_image_file(name) and not base.exists() and note.exists()
        return note.read_text() if is_freed else None

    def why_not_had(self, name: str) -> Problem | None:
        try:
            with self.use(name):
                return None
        except (HostError, UnavailableError) as error:
            return error.problem

    def is_gone(self, name: str) -> bool:
        """Tell whether a base is known not to exist, without pulling gigabytes to find out."""
        if is_image_file(name):
            return not Path(name).is_file()
        may_ask = self._context.settings.allows(Source.REGISTRY)
        return may_ask and not base_file(name, self._folder).exists() and self._is_deleted(name)

    def _pull(self, name: str, image: Path) -> None:
        context = self._context
        context.settings.require(Source.REGISTRY, f"the image {name} must be pulled")
        advice = "name another image, or a SIF file, in base_image or cuda_base_image"
        if name in self._refused or self._program is None:
            raise UnavailableError(f"Apptainer cannot get the image {name}", advice)
        with tempfile.TemporaryDirectory(dir=context.scratch) as folder:
            # Apptainer's own cache is in the home folder, where a quota would soon be met.
            argv = [self._program, "pull", "--disable-cache", "base.sif", f"docker://{name}"]
            done = run_program(argv, context.stop, cwd=Path(folder))
            said = one_line(done.stderr.strip().rpartition("FATAL:")[2])
            if done.returncode and _REFUSED.search(done.stderr):
                self._refused.add(name)
                raise UnavailableError(f"Apptainer cannot get the image {name}", advice)
            if done.returncode:
                raise HostError(f"Apptainer did not get {name} ({said}). Check the network.")
            Path(folder, "base.sif").rename(image)
