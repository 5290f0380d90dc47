"""Free an environment that runs from all that ties it to its own time."""

from copy import copy
from dataclasses import replace

from repromatrix.resolve.environment import name_of, parse, with_version
from repromatrix.search.revive.candidate import Action, Candidate, Change, Scope
from repromatrix.search.revive.evidence import RepositoryEvidence
from repromatrix.search.revive.tried import Tried

_LASTING = (Action.ADD, Action.DROP, Action.EXCLUDE, Action.VARIABLE, Action.NO_INSTALL)


def lifted(start: Tried, *, frees_given: bool) -> Candidate:
    """Return it with no pin or upper bound, but with what was added, dropped or set."""
    old = start.candidate
    evidence = copy(old.evidence)
    # A command such as `pytest` names no file, and only its run shows what the program is.
    tests = evidence.modules.imports(evidence.modules.test_files(start.result.tests))
    evidence.imports = replace(
        evidence.imports,
        certain=evidence.imports.certain | tests.certain,
        possible=evidence.imports.possible | tests.possible,
    )
    if frees_given:
        _free(evidence)
    unpin = Change(
        Action.UNPIN, "", "", "newer releases are asked for", Scope.ALWAYS, is_certain=True
    )
    plain = Candidate(evidence, old.day, old.python, lasting(old))
    without = replace(plain, changes=(*plain.changes, unpin))
    has_bounds = without.environment != plain.environment or "<" in (evidence.requires_python or "")
    return without if has_bounds else plain


def lasting(candidate: Candidate) -> tuple[Change, ...]:
    """Return the changes that choose no version, so that they can be kept at any date."""
    optional = set(map(name_of, candidate.evidence.repository.optional))

    def unpinned(change: Change) -> Change:
        is_declared = change.action is Action.ADD and change.subject in optional
        return replace(change, value="") if is_declared and "@" not in change.value else change

    return tuple(dict.fromkeys(unpinned(x) for x in candidate.changes if x.action in _LASTING))


def _free(evidence: RepositoryEvidence) -> None:
    """Treat what the user's flags asked for as if the repository had declared it."""
    job, spec = evidence.given, evidence.given.environment
    by_url = tuple(x for x in spec.requires if parse(x).url)
    named = (*(x for x in spec.requires if x not in by_url), *job.cell.packages)
    free = replace(
        spec,
        requires=by_url,
        declared=(*spec.declared, *named),
        constraints=(),
        overrides=tuple(x if parse(x).url else with_version(x, None) for x in spec.overrides),
        no_deps=tuple(x if parse(x).url else with_version(x, None) for x in spec.no_deps),
        as_of="release",
    )
    evidence.given = replace(job, cell=job.cell.without(job.cell.packages), environment=free)
    evidence.pythons = ()
