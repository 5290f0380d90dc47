"""Diagnose a missing module, name or keyword of any package, which no catalogue could list."""

from packaging.version import Version

from repromatrix.diagnosis import distributions
from repromatrix.diagnosis.direction import Direction, Published, VersionOf, Way, direction_for
from repromatrix.diagnosis.distributions import is_released_with
from repromatrix.diagnosis.frames import Caller, caller_in
from repromatrix.diagnosis.histories import is_known_module, known_range
from repromatrix.diagnosis.missing_names import (
    MissingName,
    is_own_module,
    missing_name,
    unexpected_keyword,
)
from repromatrix.results import Failure, Finding


def general_finding(
    error: Failure,
    log: str,
    version_of: VersionOf,
    removed_in: Version | None,
    published: Published,
) -> Finding | None:
    """Say who wanted what of which package, and which way to move that package.

    `removed_in` is the release that the catalogue knows to have dropped the name.
    """
    missing = missing_name(error, log)
    if missing is None:
        call = unexpected_keyword(error)
        return call and _of_unknown_function(*call, caller_in(log, None, call[1]))
    if is_own_module(error):
        return None
    caller, holder = caller_in(log, missing.top_level, missing.keyword), missing.holder
    if missing.dotted == missing.top_level and holder != "python":
        return _not_installed(missing, caller, version_of)
    name, version = "Python" if holder == "python" else holder, version_of(holder)
    release = f"{name} {version}" if version else f"this {name}"
    kind = f"{'keyword' if missing.keyword else 'name' if missing.name else 'module'}-missing"
    cause = f"{caller.name} wants {missing}, which {release} lacks."
    if is_released_with(caller.name, holder):
        cause += " The two are of different releases."
        remedy = f"Install the {holder} with {caller.name}'s version number."
        return Finding(id=kind, cause=cause, remedy=remedy)
    if direction := direction_for(missing, caller, version_of, removed_in, published):
        if direction.way is Way.STAY:
            cause = f"{caller.name} wants {missing}, which {release} should have."
        cause += f" {direction.because}"
        remedy = _one_way(direction, name, caller)
        may_have_it = not version and direction.way is not Way.BACK
        if may_have_it and error.type == "AttributeError" and is_known_module(missing):
            remedy += f" If yours is such a release, add `import {missing}`."
    elif str(missing) in published.spans:
        remedy = f"Check the spelling, since no release of {name} was found to have it."
    elif published.is_checked and holder != "python":
        remedy = f"Move to a release of {name} that has it, or {_adapt(caller)}."
    else:
        remedy = _either_way(name, version, caller)
    is_bounded = bool(missing.removed_in or known_range(missing))
    if holder != "python" and not (published.is_checked or is_bounded):
        remedy += " `repromatrix explain --check` finds the releases that have it."
    return Finding(id=kind, cause=cause, remedy=remedy)


def _one_way(direction: Direction, name: str, caller: Caller) -> str:
    pin = f"{name.lower()}{direction.bounds}" if direction.bounds else f"an older {name}"
    match direction.way:
        case Way.UP:
            return f"Upgrade {name}, to {pin}."
        case Way.BACK:
            return f"Go back to {pin}, or {_adapt(caller)}."
        case Way.INTO_RANGE:
            return f"Pin {pin}, or {_adapt(caller)}."
        case Way.STAY:
            return (
                f"Check that the program runs on that {name}, and that no file of yours hides the "
                "module. If the name is a submodule, import it."
            )


def _either_way(name: str, version: Version | None, caller: Caller) -> str:
    start = f" from {version}" if version else ""
    return (
        f"If the name was removed, move {name} back{start}, or {_adapt(caller)}. "
        f"If it is newer than this {name}, upgrade {name}{start}."
    )


def _adapt(caller: Caller) -> str:
    return f"upgrade {caller.name}" if caller.is_library else "change the call"


def _not_installed(missing: MissingName, caller: Caller, version_of: VersionOf) -> Finding:
    known = distributions.curated(missing.module)
    cause = f"{caller.name} imports {missing}, which is not installed."
    remedy = "Add the package that has it, whose name may differ, with --with or under `requires`."
    if known and (version := version_of(known[0])):
        cause = f"{caller.name} imports {missing}, which {known[0]} {version} should have."
        remedy = f"Check that this Python is the one that has {known[0]}, or try another release."
    elif known:
        remedy = f"Install {known[0]}: add it with --with, or under `requires`."
    return Finding(id="module-missing", cause=cause, remedy=remedy)


def _of_unknown_function(function: str, keyword: str, caller: Caller) -> Finding:
    return Finding(
        id="keyword-missing",
        cause=f"{caller.name} calls {function}() with `{keyword}`, which it refuses.",
        remedy=(
            f"Check the spelling. If the keyword was removed, move the package that defines "
            f"{function} back; if it is newer than that package, upgrade it."
        ),
    )
