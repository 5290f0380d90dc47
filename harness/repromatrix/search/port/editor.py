"""Edit the program for one newer environment, and run it there."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from repromatrix.resolve.environment import name_of
from repromatrix.results import Outcome
from repromatrix.search.core.algorithms import Status, minimize
from repromatrix.search.core.trial import Trial
from repromatrix.search.port.code.program import Code
from repromatrix.search.port.failures import (
    failing_places,
    failures_in,
    members_at,
    members_named,
    with_decorators,
)
from repromatrix.search.port.members import Members
from repromatrix.search.port.model import Gap, Review, Rule, Rules, Use
from repromatrix.search.port.proof.runs import STREAMS
from repromatrix.search.port.review.reviewer import Reviewer
from repromatrix.search.port.review.rewriting import Form
from repromatrix.search.port.review.table import rule_for_error
from repromatrix.search.port.watching import UseWatcher
from repromatrix.search.revive.candidate import Action, Change, Scope
from repromatrix.search.revive.installing import Installer
from repromatrix.search.revive.tried import Prepared, Tried
from repromatrix.study.job import Overlay
from repromatrix.text import counted


@dataclass(frozen=True)
class EditedRun:
    tried: Tried
    rules: Rules
    """The rules that were applied."""
    review: Review = field(default_factory=Review)
    refused: Mapping[Use, str] = field(default_factory=dict)
    """Why each rule that was not applied does not fit its place."""

    @property
    def files(self) -> Mapping[str, bytes]:
        return self.tried.job.overlay


class Editor:
    def __init__(
        self, installer: Installer, code: Code, sources: Mapping[str, bytes], old: Tried
    ) -> None:
        self.old = old
        self.reviewer = Reviewer(installer.space, installer.experiment)
        self.watcher = UseWatcher(installer.space, installer.experiment, code)
        self.members = Members(code, old, self.watcher, self.reviewer)
        self.unsafe: dict[Use, Gap] = {}
        """The uses whose rule was seen to change the results."""
        self._installer, self._code, self._sources = installer, code, sources
        self._runs = {old.trial.key: EditedRun(old, {})}

    def is_good(self, tried: Tried) -> bool:
        """Tell whether a run passes, but for any tests that failed from the start."""
        now = tried.result
        if Outcome.PASS in (self.old.result.outcome, now.outcome):
            return now.outcome is Outcome.PASS
        return not tried.tests_lacking(self.old, ("passed", "skipped"))

    def run_of(self, tried: Tried) -> EditedRun:
        return self._runs.get(tried.trial.key) or EditedRun(tried, {})

    def attempt(self, prepared: Prepared) -> Tried:
        """Make every edit that an environment needs, and more for as long as failures show any."""
        self._installer.experiment.say(f"checking what the code uses on {prepared.candidate}")
        review = self.members.review(prepared)
        run = self.run(prepared, review.rules, review)
        steps = (
            self._for_members,
            self._for_failing_calls,
            self._for_changed_classes,
            self._for_any_default,
        )
        while not self.is_good(run.tried) and run.tried.result.outcome.ran:
            runs = (step(run) for step in steps)
            if not (further := next((x for x in runs if x.rules != run.rules), None)):
                break
            run = further
        return run.tried

    def run(
        self,
        prepared: Prepared,
        rules: Rules,
        review: Review,
        other_files: Mapping[str, bytes] | None = None,
    ) -> EditedRun:
        """Run the program as these rules edit it."""
        edited = self._code.edit({k: x for k, x in rules.items() if k not in self.unsafe})
        made = {use: rules[use] for use in edited.made}
        prepared = self._with_requirements(prepared, made.values())
        files = {**edited.files, **(other_files or {})}
        label = str(prepared.candidate)
        if made:
            label += f", {counted(len(made), 'edit')}"
        if other_files:
            label += ", the whole patch"
        plan = self._installer.space.plan_job(
            replace(prepared.job, overlay=Overlay(files), outputs=STREAMS)
        )
        trial = Trial(label, plan, is_strict=True)
        (done,) = self._installer.experiment.run([trial])
        tried = Tried(prepared.candidate, trial, prepared.resolution, done)
        self._runs[trial.key] = EditedRun(tried, made, review, edited.refused)
        return self._runs[trial.key]

    def with_defaults(self, run: EditedRun, helps: Callable[[Tried], bool]) -> EditedRun:
        """Pass as few old defaults as will help. If none does, return the run as it is."""
        defaults = run.review.defaults
        reached = self.watcher.executed(self.old, {}, list(defaults))
        changes = {defaults[use].because for use in reached}
        return self._with_fewest(
            run, {k: x for k, x in defaults.items() if x.because in changes}, helps
        )

    def _for_members(self, run: EditedRun) -> EditedRun:
        near = members_at(failing_places(run.tried, self._sources), self._sources)
        if not self.members.suspect(members_named(run.tried.result), near):
            return run
        review = self.members.review(run.tried)
        return self.run(run.tried, {**run.rules, **review.rules}, review)

    def _for_failing_calls(self, run: EditedRun) -> EditedRun:
        """Try an old default, or a rule for the error, on the very calls that have failed."""
        offered: dict[Use, Rule] = {}
        messages = "\n".join(x.message for x in failures_in(run.tried.result))
        places = self._failing(run.tried)
        for use in dict.fromkeys((*run.review.defaults, *self._code.uses)):
            place = f"cell {use.cell}" if use.cell else (use.file, use.line)
            if use.call and place in places:
                rule = rule_for_error(use.name, use.call, messages) or run.review.defaults.get(use)
                if rule and Form.of(use).fitted(rule):
                    offered[use] = rule
        return self._with_fewest(run, offered, partial(self._gets_past, run.tried))

    def _for_changed_classes(self, run: EditedRun) -> EditedRun:
        offered = {} if run.tried.missing else self.members.of_changed_classes(run.tried)
        return self._with_fewest(run, offered, partial(self._gets_past, run.tried))

    def _gets_past(self, failed: Tried, now: Tried) -> bool:
        has_moved = now.result.outcome.ran and self._failing(failed) - self._failing(now)
        return self.is_good(now) or (bool(has_moved) and now.passed_tests >= failed.passed_tests)

    def _failing(self, tried: Tried) -> set[object]:
        """Return the lines, and the notebook's cell, at which a run has failed."""
        if tried.result.outcome is Outcome.PASS:
            return set()
        cells = (x.frame for x in failures_in(tried.result) if (x.frame or "").startswith("cell "))
        return {*with_decorators(failing_places(tried, self._sources), self._sources), *cells}

    def _for_any_default(self, run: EditedRun) -> EditedRun:
        """A changed default may have given a value on which later code fails."""
        if run.tried.missing:
            return run
        return self.with_defaults(
            run, lambda x: self.is_good(x) or x.passed_tests > run.tried.passed_tests
        )

    def _with_fewest(
        self, run: EditedRun, offered: Rules, helps: Callable[[Tried], bool]
    ) -> EditedRun:
        def having(more: Rules) -> EditedRun:
            rules = {k: _joined(run.rules.get(k), x) for k, x in more.items()}
            return self.run(run.tried, {**run.rules, **rules}, run.review)

        new = {k: x for k, x in offered.items() if _joined(run.rules.get(k), x) != run.rules.get(k)}
        needed = fewest(new, lambda some: helps(having(some).tried))
        return having(needed) if needed else run

    def _with_requirements(self, prepared: Prepared, rules: Iterable[Rule]) -> Prepared:
        wanted = {name_of(text): rule for rule in rules for text in rule.requires}
        changes = [
            Change(Action.ADD, name, "", rule.because, Scope.ALWAYS, is_certain=True)
            for name, rule in wanted.items()
            if name not in prepared.versions
        ]
        return self._installer.lock(prepared.candidate.changed(*changes)) if changes else prepared


def fewest(rules: Rules, is_enough: Callable[[Rules], bool]) -> dict[Use, Rule]:
    """Return the fewest of some rules that have an effect, or none if all of them have not."""

    def among(reasons: Sequence[str]) -> dict[Use, Rule]:
        return {use: rule for use, rule in rules.items() if rule.because in reasons}

    def oracle(sets: Sequence[Sequence[str]]) -> list[Status]:
        return [Status.BAD if is_enough(among(each)) else Status.GOOD for each in sets]

    if not (rules and is_enough(rules)):
        return {}
    return among(minimize(list(dict.fromkeys(x.because for x in rules.values())), oracle).culprits)


def _joined(rule: Rule | None, more: Rule) -> Rule:
    """Add to a use's rule the keywords that another passes."""
    if rule is None:
        return more
    if more.added.keys() <= rule.added.keys() or rule.template:
        return rule
    because = f"{rule.because} {more.because}"
    return replace(rule, added={**more.added, **rule.added}, because=because)
