"""Find by bisection the last release that has a name, and the first that lacks it."""

from collections.abc import Callable, Sequence

from packaging.version import Version

from repromatrix.diagnosis.histories import range_of
from repromatrix.search.core.algorithms import Status, find_boundary
from repromatrix.search.names.search import HAVING
from repromatrix.search.names.source.keywords import Keyword
from repromatrix.search.names.source.library import Library
from repromatrix.study.axes import PYTHON

_UNCLEAR_SAMPLES = 4


def locate(
    package: str,
    name: str,
    keyword: str | None,
    versions: Sequence[Version],
    read: Callable[[int], Library | None],
) -> tuple[int, int] | None:
    """Return the two positions, between which are only releases that could not be told."""
    if not ((old := read(0)) and (new := read(len(versions) - 1))):
        return None

    def has(library: Library) -> bool | None:
        if keyword:
            found = Keyword.find(name, keyword, library)
            return found.is_taken if found else None
        if old.has_module(name):
            return library.has_module(name)
        answer = library.has(name)
        return False if answer is None and has_lost_module(library) else answer

    def has_lost_module(library: Library) -> bool:
        return old.has_module(holder) and not library.has_module(holder)

    def judge(positions: Sequence[int]) -> list[Status]:
        return [meaning[has(x)] if (x := read(at)) else Status.SKIP for at in positions]

    meaning = dict(HAVING)
    holder = name.rpartition(".")[0]
    if has(old) is None or has_lost_module(new):
        meaning[None] = Status.GOOD
    elif has(new) is None or (not keyword and old.has(f"{holder}.?") is None):
        # Its module could always hide a name, and yet showed this one.
        meaning[None] = Status.BAD
    statuses = {0: meaning[has(old)], len(versions) - 1: meaning[has(new)]}
    can_bisect = list(statuses.values()) == [Status.GOOD, Status.BAD]
    # Our own table spares downloads, and knows of names that are made at run time.
    known = None if keyword else range_of(package, name)
    if known and versions[0] in known and versions[-1] not in known:
        after = next(at for at, version in enumerate(versions) if version not in known)
        if package == PYTHON or not can_bisect:
            return after - 1, after
        statuses.update(zip((after - 1, after), judge((after - 1, after)), strict=True))
    if not can_bisect:
        return None
    found = find_boundary(statuses, judge, resolution=_UNCLEAR_SAMPLES)
    return found.last_good, found.first_bad
