"""Find the release that removed a name, and keep what the releases around it say."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache, partial
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version
from pydantic import TypeAdapter

from repromatrix.digest import digest
from repromatrix.errors import HostError, UnavailableError
from repromatrix.resolve.sources import Sources
from repromatrix.search.names import source
from repromatrix.search.names.source.library import Library
from repromatrix.search.port.mining import evidence
from repromatrix.search.port.mining.boundary import locate
from repromatrix.search.port.mining.releases import Releases
from repromatrix.search.port.model import Removal
from repromatrix.study.axes import PYTHON

_REMOVAL = TypeAdapter(Removal)
_RELEASES_IN_MEMORY = 12


class Miner:
    def __init__(self, sources: Sources, say: Callable[[str], object] = lambda _: None) -> None:
        self._sources = sources
        self._say = say
        self._library = lru_cache(_RELEASES_IN_MEMORY)(self._read)
        self._unreadable: set[tuple[str, Version]] = set()
        self._announced: set[str] = set()

    def removal(
        self, package: str, name: str, old: str, new: str, keyword: str | None = None
    ) -> Removal:
        """Say what became of a name, or of a keyword of it, between two versions of a package.

        What cannot be downloaded or read is left unknown. A name that `new` still has gets the
        rules that `old` shows, and no release.
        """
        package = canonicalize_name(package)
        releases = Releases(package, self._sources)
        try:
            versions = releases.between(old, new)
        except (HostError, InvalidVersion) as error:
            self._say(f"cannot list the releases of {package}: {error}")
            return Removal()
        if not versions:
            return Removal()
        key = f"{digest(_own_code(), name, keyword, [str(x) for x in versions])}.json"
        with suppress(ValueError):
            return _REMOVAL.validate_json(releases.kept(key) or b"")
        if package not in self._announced:
            self._announced.add(package)
            self._say(f"reading the releases of {package}")
        try:
            found = _mine(package, name, keyword, versions, partial(self._library, package))
        except RecursionError:  # source that is nested too deeply to be followed
            return Removal()
        if not any((package, version) in self._unreadable for version in versions):
            releases.keep(key, _REMOVAL.dump_json(found))
        return found

    def _read(self, package: str, version: Version) -> Library | None:
        if (package, version) in self._unreadable:
            return None
        label = f"{'Python' if package == PYTHON else package} {version}"
        try:
            return Library(label, Releases(package, self._sources).files(version))
        except (HostError, UnavailableError) as error:
            self._say(f"cannot read {package} {version}: {error}")
            self._unreadable.add((package, version))
            return None


def _mine(
    package: str,
    name: str,
    keyword: str | None,
    versions: Sequence[Version],
    read: Callable[[Version], Library | None],
) -> Removal:
    seen: dict[int, Library | None] = {}

    def at(position: int) -> Library | None:
        if position not in seen:
            seen[position] = read(versions[position])
        return seen[position]

    if not ((old := at(0)) and (new := at(len(versions) - 1))):
        return Removal()
    boundary = locate(package, name, keyword, versions, at)
    last, after = boundary or (0, len(versions) - 1)
    others = [library for position in sorted(seen, reverse=True) if (library := seen[position])]
    witnesses = evidence.Witnesses(old, at(last) or old, at(after) or new, new, others)
    if keyword:
        found = evidence.of_keyword(name, keyword, witnesses)
    else:
        found = evidence.of_name(name, witnesses)
    if not boundary:
        return found
    removed_in = str(versions[after]) if after == last + 1 else None
    return replace(found, last_with=str(versions[last]), removed_in=removed_in)


@cache
def _own_code() -> str:
    """Digest the code that mines, so that an answer does not outlive a change to it."""
    folders = (Path(module.__file__ or "").parent for module in (evidence, source))
    texts = [file.read_text(encoding="utf-8") for x in folders for file in sorted(x.glob("*.py"))]
    return digest(texts, repr(_REMOVAL.json_schema()))
