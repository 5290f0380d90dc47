"""Find the packages to add for the modules that a program imports, or skips tests without."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from packaging.utils import canonicalize_name

from repromatrix.diagnosis import distributions
from repromatrix.resolve.environment import name_of, parse
from repromatrix.results import Result
from repromatrix.search.names.wheel_source import guess
from repromatrix.search.revive.candidate import Action, Candidate, Change, Scope
from repromatrix.search.revive.evidence import RepositoryEvidence, usable_addresses

_NOT_IMPORTED = re.compile(r"(?:No module named|could not import) '([A-Za-z_][\w.]*)'")


def known(module: str, evidence: RepositoryEvidence, scope: Scope) -> Change | None:
    """Return the addition that the repository's optional packages or the built-in map give."""
    repository = evidence.repository
    optional = {name_of(text): text for text in repository.optional}
    if name := distributions.holder_among(module, optional.keys() | repository.locked.keys()):
        listed = parse(optional.get(name, name))
        if listed.url and usable_addresses([str(listed)], evidence.sources)[0]:
            return _addition(module, name, f" @ {listed.url}", None, scope)
        if not listed.url and name not in evidence.private:
            return _addition(module, name, str(listed.specifier), None, scope)
    if (names := distributions.curated(module)) and not _is_private(module, evidence):
        return _addition(module, names[0], "", "the built-in map says so", scope)
    return None


def guessed(module: str, candidate: Candidate, scope: Scope) -> Iterator[Change]:
    evidence = candidate.evidence
    # Nothing tells which modules a package that cannot be had would have held.
    dropped = {x.subject for x in candidate.of(Action.DROP)}
    given = set(evidence.given.environment.names)
    lost = (evidence.left_out.keys() | (evidence.private & dropped)) - given
    if lost or _is_private(module, evidence):
        return
    day = evidence.day if scope is Scope.ALWAYS else candidate.day
    for name, version in guess(module, day, candidate.target, evidence.sources):
        how = f"its wheel of {version} holds that module"
        yield replace(_addition(module, name, "", how, scope), wheels_only=True)


def undeclared(evidence: RepositoryEvidence, present: set[str]) -> list[Change]:
    """Return an addition for each known import of the program that these packages lack."""
    absent = (x for x in sorted(evidence.imports.certain) if _is_absent(x, evidence, present))
    return list(filter(None, (known(module, evidence, Scope.ALWAYS) for module in absent)))


def for_skipped(candidate: Candidate, modules: Sequence[str]) -> Iterator[Candidate]:
    """Yield the candidate with the modules that tests were skipped for, if any can be had."""
    changes = []
    for module in modules:
        guesses = guessed(module, candidate, Scope.ALWAYS)
        if change := known(module, candidate.evidence, Scope.ALWAYS) or next(guesses, None):
            because = f"tests are skipped without {module.partition('.')[0]}"
            changes.append(replace(change, because=because))
    if changes:
        yield candidate.changed(*changes)


def tests_run(result: Result) -> int:
    return sum(outcome != "skipped" for outcome in result.tests.values())


def wanted_by_skipped(result: Result, evidence: RepositoryEvidence) -> Iterator[tuple[str, ...]]:
    """Yield for each reason the modules that it names and that are not installed.

    A mere word counts only if the tests look for that module, or the repository lists it.
    """
    own = evidence.modules
    imported = own.imports(own.test_files(result.skips)).possible
    optional = {name_of(text) for text in evidence.repository.optional}
    for reason in dict.fromkeys(result.skips.values()):
        words = {canonicalize_name(x) for x in re.findall(r"\w[\w-]*", reason)}
        named = [
            *_NOT_IMPORTED.findall(reason),
            *(x for x in sorted(imported) if not words.isdisjoint(_names_for(x))),
            *(name.replace("-", "_") for name in sorted(optional & words)),
        ]
        absent = (x for x in dict.fromkeys(named) if _is_absent(x, evidence, result.packages))
        if modules := tuple(absent):
            yield modules


def _addition(module: str, name: str, ranges: str, how: str | None, scope: Scope) -> Change:
    top_level, is_own = module.partition(".")[0], scope is Scope.ALWAYS
    where = "nothing declares it" if how else "it is declared only as optional"
    because = f"{'the program' if is_own else 'a library'} imports {top_level}, and {where}"
    is_plain = distributions.curated(module) == [canonicalize_name(top_level)] == [name]
    guess = f"{name} for `import {top_level}`: {how}" if how and not is_plain else None
    return Change(Action.ADD, name, ranges, because, scope, is_own, guess)


def _is_absent(module: str, evidence: RepositoryEvidence, packages: Collection[str]) -> bool:
    top_level = module.partition(".")[0]
    is_there = top_level in distributions.STANDARD_LIBRARY or evidence.modules.homes(top_level)
    return not (is_there or distributions.holder_among(module, packages))


def _is_private(module: str, evidence: RepositoryEvidence) -> bool:
    return not evidence.not_from_index.isdisjoint(_names_for(module))


def _names_for(module: str) -> list[str]:
    return [*distributions.curated(module), *distributions.spellings(module)]
