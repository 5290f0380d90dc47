"""Find the public names by which a user can reach something in a later release."""

import sys

from repromatrix.diagnosis.distributions import curated
from repromatrix.search.names.dotted import prefixes
from repromatrix.search.names.source.library import Library, is_public
from repromatrix.search.names.source.notices import notices_of
from repromatrix.search.names.source.scope import Definition

_SIDE_DOORS = {"compat", "core", "experimental", "extend", "interpreters", "legacy", "lib"}


def public_names(found: Definition, library: Library, new: Library, near: str = "") -> list[str]:
    """Return the public names of a definition in `library` that `new` has too, the best first."""
    holder, _, leaf = found.origin.rpartition(".")
    leaves = {leaf, leaf.lstrip("_"), near.rpartition(".")[2]} - {""}
    names = {found.origin}
    holders = [*prefixes(found.origin)[:-1], *prefixes(near)[:-1]]
    names |= {f"{x}.{each}" for x in holders for each in leaves}
    starring = library.modules_offering(holder.rpartition(".")[2] or leaf, by_star=True)
    for module in (*library.modules_offering(leaf), *starring):
        aliases = {
            name
            for name, bindings in module.bindings.items()
            if _last_word(bindings[-1].value) == leaf
        }
        for holder in prefixes(module.name):
            names |= {f"{holder}.{each}" for each in (leaf, *aliases)}
    usable = [x for x in names if is_public(x) and _is_name_of(x, found, library, new)]
    return sorted(usable, key=lambda name: _rank(name, library, new, near))


def is_in(name: str, library: Library, new: Library) -> bool:
    """Tell whether `new` may have a name of `library`. One of another package is not looked for."""
    if not library.owns(name):
        return True
    has = new.has(name)
    return new.owns(name) and (has or (has is None and library.has(name) is None))


def is_exported(name: str, library: Library) -> bool:
    holder, _, leaf = name.rpartition(".")
    module = library.module(holder)
    return not module or module.exports(leaf) or library.has_module(name)


def needed_for(name: str, library: Library) -> tuple[str, ...]:
    """Return the distribution of a name that is of another package."""
    top = name.partition(".")[0]
    if library.owns(top) or top in sys.stdlib_module_names:
        return ()
    return tuple(curated(top)[:1] or [top])


def _is_name_of(name: str, found: Definition, library: Library, new: Library) -> bool:
    if not library.owns(name):
        return name == found.origin
    other, later = library.find(name), new.find(name)
    # A name that is on its way out too may come back later with another meaning.
    is_same = bool(
        other and other.is_same(found) and not other.notices and later and not later.notices
    )
    return is_same and is_exported(name, library) and is_in(name, library, new)


def _rank(name: str, library: Library, new: Library, near: str) -> tuple[object, ...]:
    parts, found = name.split("."), new.find(name)
    holder = new.find(name.rpartition(".")[0] or name)
    is_deprecated = any(each and notices_of(each) for each in (found, holder))
    return (
        library.owns(name) and not new.has(name),
        is_deprecated,
        len(_SIDE_DOORS.intersection(parts[:-1]) - set(near.split("."))),
        library.owns(name),
        len(parts),
        -len(set(parts) & set(near.split("."))),
        len(name),
        name,
    )


def _last_word(value: object) -> object:
    if isinstance(value, str):
        return value.rpartition(".")[2]
    return getattr(value, "id", None) or getattr(value, "attr", None)
