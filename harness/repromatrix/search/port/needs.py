"""Work out what a ported program needs that the old one did not, and declare it."""

from collections.abc import Iterable, Mapping

from packaging.version import Version

from repromatrix.diagnosis.catalogue import built_in_entries
from repromatrix.diagnosis.distributions import STANDARD_LIBRARY, holder_among
from repromatrix.diagnosis.histories import range_of
from repromatrix.resolve.environment import name_of
from repromatrix.search.port.editor import EditedRun
from repromatrix.search.port.model import Rule, Rules
from repromatrix.search.port.requirements.loosening import Dropped, Loosened, loosen
from repromatrix.search.revive.candidate import Action
from repromatrix.search.revive.tried import Tried
from repromatrix.study.axes import PYTHON


def declare(run: EditedRun, old: Tried, usable_before: Rules) -> Loosened:
    """`usable_before` are the rules whose new form the old environment has too."""
    candidate, packages = run.tried.candidate, run.tried.result.packages
    python = candidate.target.minor
    changes = [x for x in candidate.changes if x not in old.candidate.changes]
    added = {name_of(text) for rule in run.rules.values() for text in rule.requires}
    added |= {x.subject for x in changes if x.action is Action.ADD}
    newer = (rule for use, rule in run.rules.items() if use not in usable_before)
    drops = (x for x in changes if x.action is Action.DROP)
    return loosen(
        candidate.evidence,
        packages,
        python,
        floors=floors(newer, {**packages, PYTHON: python}),
        added=sorted(added),
        dropped=[Dropped(x.subject, x.because, _successor(x.subject, packages)) for x in drops],
        edited=run.files,
    )


def floors(rules: Iterable[Rule], reached: Mapping[str, str]) -> dict[str, str]:
    """Return the first release that is known to have each package's new forms."""
    found: dict[str, str] = {}
    for rule in rules:
        if package := holder_of(rule, reached):
            is_renaming = rule.new and not rule.changes_arguments
            known = range_of(package, rule.new or "") if is_renaming else None
            first = next((x.version for x in known or () if x.operator == ">="), reached[package])
            found[package] = max(first, found.get(package, first), key=Version)
    return found


def holder_of(rule: Rule, packages: Mapping[str, str]) -> str | None:
    name = rule.new if rule.new and "." in rule.new else rule.old
    return PYTHON if name.partition(".")[0] in STANDARD_LIBRARY else holder_among(name, packages)


def _successor(package: str, has: Mapping[str, str]) -> str | None:
    """Return the package that the catalogue puts in another's place, if that was done."""
    fixes = (fix for entry in built_in_entries() for fix in entry.fixes if package in fix.drop)
    return next((name_of(x) for fix in fixes for x in fix.add if name_of(x) in has), None)
