"""Review many uses at once, with as few runs and environments as will do."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import TypeVar

from repromatrix.diagnosis.distributions import STANDARD_LIBRARY, holder_among
from repromatrix.search.core.experiment import Experiment
from repromatrix.search.core.space import SearchSpace
from repromatrix.search.names.dotted import prefixes
from repromatrix.search.port.mining.miner import Miner
from repromatrix.search.port.model import Gap, Review, Rule, Use
from repromatrix.search.port.review.inspector import Inspector, Pending
from repromatrix.search.port.review.rewriting import Form, names_in
from repromatrix.search.port.review.upgrade import Upgrader
from repromatrix.search.revive.tried import Prepared
from repromatrix.study.axes import CPU, CUDA, PYTHON
from repromatrix.study.cells import Cell
from repromatrix.study.job import Job
from repromatrix.study.load import build_study

_MAX_RELEASES = 4
"""How many releases may be installed only to check rules in."""
Found = TypeVar("Found")


class Reviewer:
    def __init__(self, space: SearchSpace, experiment: Experiment) -> None:
        self._space = space
        self._experiment = experiment
        self._removal = cache(Miner(space.sources, experiment.say).removal)
        self._environments: dict[object, Inspector] = {}
        self._releases: dict[tuple[str, str], Inspector | None] = {}

    def usable_in(self, rules: Mapping[Use, Rule], where: Prepared) -> dict[Use, Rule]:
        """Return the rules whose new form exists in an environment."""
        environment = self._environment(where)

        def is_usable(use: Use) -> bool:
            rule = rules[use]
            name = Form.of(use).after(rule).name
            environment.want([name, *names_in(rule)])
            if rule.new and not (use.is_member or environment[rule.new].is_module or use.call):
                name = rule.new  # the rest may be attributes that the program sets
            names = [*names_in(rule), *([] if rule.template else [name])]
            if not all(environment[x] for x in names):
                return False
            keywords = [*rule.keywords.values(), *rule.added, *rule.named.values()]
            signature = environment[name].signature() if keywords else None
            return not signature or all(map(signature.lists, keywords))

        found = self._for_each(list(rules), is_usable)
        return {use: rule for use, rule in rules.items() if found[use]}

    def review(
        self, uses: Sequence[Use], old: Prepared, new: Prepared, *, has_failed: bool = False
    ) -> Review:
        """With `has_failed`, also review members that their class still has."""
        ends = self._environment(old), self._environment(new)
        upgrade = Upgrader(*ends, self._removal, partial(self._release, old), has_failed)
        uses = [x for x in uses if not x.is_guarded and _is_of_a_library(x, old)]
        outcomes = self._for_each(uses, upgrade.outcome)
        forms = {use: x for use, x in outcomes.items() if isinstance(x, Form)}
        defaults = self._for_each(list(forms), lambda x: upgrade.with_old_defaults(forms[x]))
        rules = {use: form.rule for use, form in forms.items() if form.rule}
        gaps = {use: x for use, x in outcomes.items() if isinstance(x, Gap)}
        _settle_imports(rules, gaps)
        return Review(rules, gaps, {use: rule for use, rule in defaults.items() if rule})

    def _for_each(self, uses: Sequence[Use], decide: Callable[[Use], Found]) -> dict[Use, Found]:
        """Decide for each use. All the questions that come up on one pass share a run."""
        found: dict[Use, Found] = {}
        while True:
            for use in (x for x in uses if x not in found):
                with suppress(Pending):
                    found[use] = decide(use)
            if all(use in found for use in uses):
                return {use: found[use] for use in uses}
            for each in filter(None, (*self._environments.values(), *self._releases.values())):
                each.catch_up()

    def _environment(self, prepared: Prepared) -> Inspector:
        if prepared.identity not in self._environments:
            found = Inspector(prepared.job, prepared.versions, self._space, self._experiment)
            self._environments[prepared.identity] = found
        return self._environments[prepared.identity]

    def _release(self, old: Prepared, package: str, version: str) -> Inspector | None:
        """Return one release alone, with the dependencies of its day."""
        if version == self._environment(old).versions.get(package):
            return None
        if (package, version) not in self._releases and len(self._releases) < _MAX_RELEASES:
            (folder := self._space.sources.settings.cache / "empty").mkdir(exist_ok=True)
            document = {"repros": {"check": {"command": "python"}}}
            (repro,) = build_study(document, folder, lambda *_: "a check").repros
            near, given = old.job.cell.python, old.job.environment
            spec = replace(repro.environment, indexes=given.indexes, find_links=given.find_links)
            job = Job(repro, Cell({PYTHON: near, CUDA: CPU, package: version}), spec)
            among = [version] if package == PYTHON else None
            found = None
            if python := next(self._space.pythons_for([job], among, near=near), None):
                self._experiment.say(f"  checking replacements in {package} {version}")
                job = replace(job, cell=job.cell | {PYTHON: python})
                found = Inspector(job, {package: version}, self._space, self._experiment)
            self._releases[package, version] = found
        return self._releases.get((package, version))


def _is_of_a_library(use: Use, old: Prepared) -> bool:
    """Tell whether a name may be imported. The user's project may be installed too."""
    top = use.name.partition(".")[0]
    is_known = top in STANDARD_LIBRARY or holder_among(top, old.versions)
    return bool(is_known or (top and not old.candidate.evidence.modules.homes(top)))


def _settle_imports(rules: dict[Use, Rule], gaps: dict[Use, Gap]) -> None:
    """Move or drop the import of what is gone, if nothing that has no rule depends on it."""
    stuck = [x for x in gaps if not x.is_import]
    for use in [x for x in gaps if x.is_import]:
        if any(use.name in prefixes(x.name) for x in stuck):
            continue
        below = [x for x in rules if x.file == use.file and use.name in prefixes(x.name)[:-1]]
        homes = {_new_home(use.name, x, rules[x]) for x in below}
        why = gaps.pop(use).why
        if len(homes) == 1 and (home := homes.pop()):
            first = rules[below[0]]
            rules[use] = Rule(use.name, first.because, home, modules=first.modules)
        else:
            # An import with a template is dropped, once nothing needs the name that it binds.
            rules[use] = Rule(use.name, f"{why} Nothing needs its import now.", template="None")


def _new_home(module: str, use: Use, rule: Rule) -> str | None:
    """Return what a module's name becomes in a use, if the rest of the use's name stays."""
    rest, name = use.name.removeprefix(module), Form.of(use).after(rule).name
    return name.removesuffix(rest) if name != use.name and name.endswith(rest) else None
