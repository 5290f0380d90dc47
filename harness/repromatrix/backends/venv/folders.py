"""Keep one folder of installed packages for each key, and reuse it while it is intact."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from repromatrix.backends.protocol import BackendContext, EnvironmentChanged
from repromatrix.backends.venv import sharing
from repromatrix.backends.venv.cleanup import ENVIRONMENTS
from repromatrix.store.gc import blocks_under, in_use
from repromatrix.system.folders import hold, remove_tree
from repromatrix.system.textfile import write_atomically


def site_packages(prefix: Path, minor: str) -> Path:
    return prefix / f"lib/python{minor}/site-packages"


@dataclass(frozen=True)
class SharedFolder:
    """A prefix whose files are hard links to those of others."""

    prefix: Path
    minor: str
    pool: Path
    needs: str
    """A path in the prefix without which it is of no use."""
    found: sharing.Inspection
    """Its files, as they were when it was taken into use."""

    @property
    def site(self) -> Path:
        return site_packages(self.prefix, self.minor)

    def require_intact(self) -> sharing.Inspection:
        """Return its files as they are now. Raise EnvironmentChanged if any was changed."""
        if now := _if_intact(self.prefix, self.minor, self.needs, self.found.listing):
            return now
        raise EnvironmentChanged

    def bytecode(self) -> sharing.SharedBytecode:
        """Link in the bytecode that other folders have compiled."""
        bytecode = sharing.SharedBytecode(self.pool, self.site, self.minor)
        bytecode.take(self.found)
        return bytecode


class SharedFolders:
    """`environments/KEY/ready` names a finished folder beside it; any other is half-made."""

    def __init__(self, context: BackendContext, minor: str, *, needs: str) -> None:
        self._context = context
        self._cache = context.sources.settings.cache.resolve()
        self._minor = minor
        self._needs = needs

    @contextmanager
    def use(self, key: str, install: Callable[[Path], None]) -> Iterator[SharedFolder]:
        """Yield the key's folder. If there is none, `install` is given an empty one to fill."""
        home = self._cache / ENVIRONMENTS / key
        with in_use(home.with_suffix(".use")):
            with hold(home / "making"):
                prefix, found = self._reuse(home) or self._make(home, install)
            try:
                yield SharedFolder(
                    prefix, self._minor, self._cache / "bytecode", self._needs, found
                )
            except EnvironmentChanged:
                self._discard(prefix)
                raise

    def _reuse(self, home: Path) -> tuple[Path, sharing.Inspection] | None:
        try:
            name, listing = (home / "ready").read_text().split()
        except (OSError, ValueError):
            return None
        if found := _if_intact(home / name, self._minor, self._needs, listing):
            return home / name, found
        self._discard(home / name)
        return None

    def _make(self, home: Path, install: Callable[[Path], None]) -> tuple[Path, sharing.Inspection]:
        prefix = Path(tempfile.mkdtemp(prefix="", dir=home))
        prefix.chmod(0o755)
        try:
            with hold(self._cache / "uv.use", shared=True):
                install(prefix)
                with hold(self._cache / "seal.lock"):
                    found = sharing.stamp(site_packages(prefix, self._minor))
        except BaseException as error:
            downloaded = sum(blocks_under(prefix).values())
            remove_tree(prefix)
            if isinstance(error, Exception):  # Ctrl-C must not wait for an eviction
                self._context.note_build(downloaded)
            raise
        if found.edited:
            self._discard(prefix)
            raise EnvironmentChanged
        write_atomically(home / "ready", f"{prefix.name} {found.listing}")
        self._context.note_build(found.own_size)
        return prefix, found

    def _discard(self, prefix: Path) -> None:
        """Stop reusing a folder. It stays for `gc`, as an attempt may be in it."""
        prefix.with_name("ready").unlink(missing_ok=True)
        site = site_packages(prefix, self._minor)
        with suppress(OSError):
            if spoilt := sharing.owners(site, sharing.inspect(site).edited):
                with hold(self._cache / "uv.use"):
                    self._context.sources.uv.run("cache", "clean", "--force", *spoilt)


def _if_intact(prefix: Path, minor: str, needs: str, listing: str) -> sharing.Inspection | None:
    try:
        found = sharing.inspect(site_packages(prefix, minor))
    except OSError:
        return None
    is_whole = (prefix / needs).exists() and found.listing == listing
    return found if is_whole and not found.edited else None
