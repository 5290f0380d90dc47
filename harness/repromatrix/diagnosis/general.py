"""Diagnose a missing module, name or keyword of any package, which no catalogue could list."""

from collections.abc import Callable

from packaging.utils import canonicalize_name
from packaging.version import Version

from repromatrix.diagnosis import distributions
from repromatrix.diagnosis.missing_names import (
    MissingName,
    is_own_module,
    missing_name,
    unexpected_keyword,
    wanted_by,
)
from repromatrix.results import Failure, Finding

VersionOf = Callable[[str], Version | None]


def general_finding(
    error: Failure, log: str, version_of: VersionOf, removed_in: Version | None, *, is_checked: bool
) -> Finding | None:
    """Say who wanted what of which package, and which way to move that package.

    `removed_in` is the release that the catalogue knows to have dropped the name.
    """
    missing = missing_name(error, log)
    if missing is None:
        call = unexpected_keyword(error)
        return call and _of_unknown_function(*call, wanted_by(log, None))
    if is_own_module(error):
        return None
    wanter = wanted_by(log, missing)
    if missing.top_level in distributions.STANDARD_LIBRARY:
        holder, name = "python", "Python"
    elif missing.dotted == missing.top_level:
        return _not_installed(missing, wanter, version_of)
    else:
        known = distributions.curated(missing.module)
        holder = name = known[0] if known else canonicalize_name(missing.top_level)
    version = version_of(holder)
    removed_in = removed_in or (Version(missing.removed_in) if missing.removed_in else None)
    release = f"{name} {version}" if version else f"this {name}"
    cause = f"{wanter or 'The code'} wants {missing}, which {release} lacks."
    updated = f"upgrade {wanter}" if wanter and not wanter.endswith(".py") else "change the call"
    if version and removed_in and version < removed_in:
        cause += f" It is too old: the name came later, and was removed in {removed_in}."
        remedy = f"Upgrade {name}, to a release before {removed_in}."
    elif removed_in:
        cause += f" It was removed in {removed_in}."
        remedy = f"Go back to {holder}<{removed_in}, or {updated}."
    else:
        start = f" from {version}" if version else ""
        remedy = (
            f"If the name was removed, move {name} back{start}, or {updated}. "
            f"If it is newer than this {name}, upgrade {name}{start}."
        )
    kind = "keyword" if missing.keyword else "name" if missing.name else "module"
    if holder != "python" and not is_checked:
        remedy += " `repromatrix explain --check` finds the releases that have it."
    return Finding(id=f"{kind}-missing", cause=cause, remedy=remedy)


def _not_installed(missing: MissingName, wanter: str | None, version_of: VersionOf) -> Finding:
    known = distributions.curated(missing.module)
    cause = f"{wanter or 'The code'} imports {missing}, which is not installed."
    remedy = "Add the package that has it, whose name may differ, with --with or under `requires`."
    if known and (version := version_of(known[0])):
        cause = f"{wanter or 'The code'} imports {missing}, which {known[0]} {version} should have."
        remedy = f"Check that this Python is the one that has {known[0]}, or try another release."
    elif known:
        remedy = f"Install {known[0]}: add it with --with, or under `requires`."
    return Finding(id="module-missing", cause=cause, remedy=remedy)


def _of_unknown_function(function: str, keyword: str, wanter: str | None) -> Finding:
    return Finding(
        id="keyword-missing",
        cause=f"{wanter or 'The code'} calls {function}() with `{keyword}`, which it refuses.",
        remedy=(
            f"Check the spelling. If the keyword was removed, move the package that defines "
            f"{function} back; if it is newer than that package, upgrade it."
        ),
    )
