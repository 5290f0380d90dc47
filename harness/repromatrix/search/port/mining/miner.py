"""Find the release that removed a name, and keep what the releases around it say."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version
from pydantic import TypeAdapter

from repromatrix.diagnosis.histories import range_of
from repromatrix.digest import digest
from repromatrix.errors import HostError, UnavailableError
from repromatrix.resolve.sources import Sources
from repromatrix.search.core.algorithms import Status, find_boundary
from repromatrix.search.port.mining import evidence
from repromatrix.search.port.mining.keywords import Keyword
from repromatrix.search.port.mining.library import Library
from repromatrix.search.port.mining.releases import PYTHON, Releases
from repromatrix.search.port.model import Removal

_REMOVAL = TypeAdapter(Removal)
_UNREADABLE_SAMPLES = 4
_RELEASES_IN_MEMORY = 12


class Miner:
    def __init__(self, sources: Sources, say: Callable[[str], object] = lambda _: None) -> None:
        self._sources = sources
        self._say = say
        self._libraries: dict[tuple[str, Version], Library] = {}
        """The releases that were read most recently, in that order."""
        self._unreadable: set[tuple[str, Version]] = set()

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
        subject = f"{name}({keyword}=)" if keyword else name
        self._say(f"reading the releases of {package} for {subject}")
        read = cache(partial(self._library, releases, package))
        try:
            found = _mine(package, name, keyword, versions, read)
        except RecursionError:  # source that is nested too deeply to be followed
            return Removal()
        if not any((package, version) in self._unreadable for version in versions):
            releases.keep(key, _REMOVAL.dump_json(found))
        return found

    def _library(self, releases: Releases, package: str, version: Version) -> Library | None:
        key = (package, version)
        if key in self._unreadable:
            return None
        try:
            label = f"{'Python' if package == PYTHON else package} {version}"
            found = self._libraries.pop(key, None) or Library(label, releases.files(version))
        except (HostError, UnavailableError) as error:
            self._say(f"cannot read {package} {version}: {error}")
            self._unreadable.add(key)
            return None
        self._libraries[key] = found
        if len(self._libraries) > _RELEASES_IN_MEMORY:
            del self._libraries[next(iter(self._libraries))]
        return found


def _mine(
    package: str,
    name: str,
    keyword: str | None,
    versions: Sequence[Version],
    read: Callable[[Version], Library | None],
) -> Removal:
    old, new = read(versions[0]), read(versions[-1])
    if not (old and new):
        return Removal()
    seen: dict[int, Library] = {}

    def has(library: Library) -> bool | None:
        if keyword:
            found = Keyword.find(name, keyword, library)
            return found.is_taken if found else None
        return library.has_module(name) if old.has_module(name) else library.has(name)

    def judge(at: int) -> Status:
        if not (library := read(versions[at])):
            return Status.SKIP
        seen[at] = library
        return meaning[has(library)]

    # A release that cannot be told from one of the ends is taken to be like it.
    is_module_gone = old.has_module(holder := name.rpartition(".")[0]) and not new.has_module(
        holder
    )
    meaning = {True: Status.GOOD, False: Status.BAD, None: Status.SKIP}
    if has(old) is None or (is_module_gone and has(new) is False):
        meaning[None] = Status.GOOD
    elif has(new) is None:
        meaning[None] = Status.BAD
    ends = {0: meaning[has(old)], len(versions) - 1: meaning[has(new)]}
    last, after, is_exact = None, None, False
    known = None if keyword else range_of(package, name)
    can_bisect = list(ends.values()) == [Status.GOOD, Status.BAD]
    # Our own table spares getting Pythons, and knows names that are made at run time.
    if known and (package == PYTHON or not can_bisect) and versions[0] in known:
        after = next((at for at, x in enumerate(versions) if x not in known), None)
        last, is_exact = after and after - 1, True
    if after is None and can_bisect:
        boundary = find_boundary(ends, lambda x: [*map(judge, x)], resolution=_UNREADABLE_SAMPLES)
        last, after = boundary.last_good, boundary.first_bad
        is_exact = after == last + 1
    witnesses = evidence.Witnesses(
        old,
        (last is not None and read(versions[last])) or old,
        (after is not None and read(versions[after])) or new,
        new,
        [seen[at] for at in sorted(seen, reverse=True)],
    )
    if keyword:
        found = evidence.of_keyword(name, keyword, witnesses)
    else:
        found = evidence.of_name(name, witnesses)
    if last is None or after is None:
        return found
    removed_in = str(versions[after]) if is_exact else None
    return replace(found, last_with=str(versions[last]), removed_in=removed_in)


@cache
def _own_code() -> str:
    """Digest the code that mines, so that an answer does not outlive a change to it."""
    files = sorted(Path(__file__).parent.glob("*.py"))
    return digest(
        [file.read_text(encoding="utf-8") for file in files], repr(_REMOVAL.json_schema())
    )
