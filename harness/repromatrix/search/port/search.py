"""Revive the program, move it forward with edits, and prove what comes of that."""

from collections.abc import Mapping
from dataclasses import replace

from repromatrix.diagnosis.catalogue import built_in_entries
from repromatrix.diagnosis.distributions import STANDARD_LIBRARY, holder_among
from repromatrix.resolve.environment import name_of
from repromatrix.search.core.answer import NoAnswer
from repromatrix.search.port.code import Code
from repromatrix.search.port.editor import EditedRun, Editor, Rules, fewest
from repromatrix.search.port.files import users_code
from repromatrix.search.port.model import Gap, Rule, Use
from repromatrix.search.port.patch import Patch
from repromatrix.search.port.proof import Comparison, Proof
from repromatrix.search.port.requirements import Dropped, Loosened, loosen
from repromatrix.search.revive.candidate import Action
from repromatrix.search.revive.evidence import RepositoryEvidence
from repromatrix.search.revive.goal import Goal
from repromatrix.search.revive.installing import Installer
from repromatrix.search.revive.newest import Advance
from repromatrix.search.revive.remedies import starts
from repromatrix.search.revive.search import Search
from repromatrix.search.revive.tried import Tried
from repromatrix.study.axes import PYTHON


class Porting:
    """Holds what is known so far, which is still there when the experiment is cut short."""

    def __init__(self, installer: Installer, evidence: RepositoryEvidence) -> None:
        self.evidence = evidence
        self.experiment = installer.experiment
        self.sources = users_code(evidence)
        self.code = Code(evidence.folder, list(self.sources))
        self.revival = Search(installer)
        self.editor: Editor | None = None
        self.advance: Advance | None = None
        self.loosened: Loosened | None = None
        self.comparison: Comparison | None = None
        self.executed: set[Use] = set()
        self._installer = installer
        self._final: EditedRun | None = None

    @property
    def best(self) -> EditedRun | None:
        """The run of the patch, in the newest environment in which it passed."""
        if self._final or not (self.editor and self.advance):
            return self._final
        return self.editor.run_of(self.advance.reached)

    @property
    def patch(self) -> Patch:
        folder, after = self.evidence.folder, self.best.files if self.best else {}
        declared = self.loosened.before if self.loosened else {}
        return Patch(folder, {**declared, **self.sources}, after)

    def run(self, goal: Goal) -> None:
        experiment = self.experiment
        experiment.expects_noise = True  # a flaky run is one that does not pass
        with experiment.running():
            old = self._start()
            experiment.so_far = lambda: "Newer versions may work too."
            self.editor = editor = Editor(self._installer, self.code, self.sources, old)
            proof = Proof(self._installer.space, experiment, old)
            run = self._go(goal, editor, proof)
            while self._reject_unsafe(run, editor, proof):
                run = self._go(goal, editor, proof)
            experiment.so_far = lambda: "The patch has passed, and its checks are not finished."
            self._final = run = self._with_requirements(run, editor)
            if run.rules:
                self.executed = editor.watcher.executed(run.tried, run.rules)
            experiment.say("comparing the results with the old ones")
            self.comparison = proof.compare(run.tried)

    def _start(self) -> Tried:
        """Return a run of the unedited program that passes, or else one in which some tests do."""
        search = self.revival
        self.experiment.say("looking for an environment in which it runs as it is")
        search.find(starts(self.evidence), may_go_blind=True)
        search.supply_skipped()
        if search.passed:
            return search.passed
        if search.furthest and "passed" in search.furthest.result.tests.values():
            return search.furthest
        raise NoAnswer("")

    def _go(self, goal: Goal, editor: Editor, proof: Proof) -> EditedRun:
        self._final = None
        self.advance = advance = Advance(
            self._installer, editor.old, editor.attempt, editor.is_good
        )
        advance.go(goal)
        run = editor.run_of(advance.reached)
        if advance.at_goal and not advance.has_arrived:
            # The edits that the goal needs are worth having now, where they already work.
            wanted = editor.run_of(advance.at_goal).rules
            early = {k: x for k, x in wanted.items() if k not in run.rules}
            if early := editor.reviewer.usable_in(early, run.tried):
                further = editor.run(run.tried, {**run.rules, **early}, run.review)
                run = further if editor.is_good(further.tried) else run
        self._final = run
        if run.review.defaults and proof.differences(run.tried):
            run = editor.with_defaults(
                run, lambda now: editor.is_good(now) and not proof.differences(now)
            )
        self._final = run
        return run

    def _reject_unsafe(self, run: EditedRun, editor: Editor, proof: Proof) -> bool:
        """Where the results moved, find any edit that moves them in the old environment too."""

        def moves_results(rules: Rules) -> bool:
            tried = editor.run(editor.old, rules, run.review).tried
            # A failure shows only that the new form came too early for those releases.
            return editor.is_good(tried) and bool(proof.differences(tried))

        if not (run.rules and proof.differences(run.tried)):
            return False
        guilty = fewest(editor.reviewer.usable_in(run.rules, editor.old), moves_results)
        for use, rule in guilty.items():
            why = f"{use.name} must change, and the form that was found for it gives other results."
            editor.unsafe[use] = Gap(why, _holder(rule, run.tried.result.packages) or "")
        return bool(guilty)

    def _with_requirements(self, run: EditedRun, editor: Editor) -> EditedRun:
        """Add the edits of the declared requirements, and run the patch as a whole."""
        tried, old = run.tried, editor.old
        if tried.identity == old.identity and not run.rules:
            return run
        python = tried.candidate.target.minor
        versions = {**tried.result.packages, PYTHON: python}
        as_before = editor.reviewer.usable_in(run.rules, old) if run.rules else {}
        holders = (_holder(x, versions) for use, x in run.rules.items() if use not in as_before)
        added = {name_of(text) for rule in run.rules.values() for text in rule.requires}
        new = [x for x in tried.candidate.changes if x not in old.candidate.changes]
        added |= {x.subject for x in new if x.action is Action.ADD}
        drops = (x for x in new if x.action is Action.DROP)
        loosened = loosen(
            self.evidence,
            tried.result.packages,
            python,
            floors={name: versions[name] for name in holders if name},
            added=sorted(added),
            dropped=[Dropped(x.subject, x.because, _successor(x.subject, versions)) for x in drops],
            edited=run.files,
        )
        if loosened.files:
            whole = editor.run(tried, run.rules, run.review, loosened.files)
            if editor.is_good(whole.tried):
                run = replace(whole, refused=run.refused)
            else:
                why = f"With this requirement changed, it fails: {whole.tried.because}"
                left = [*loosened.left, *((file, line, why) for file, line, _ in loosened.edits)]
                loosened = replace(loosened, files={}, edits=[], left=left)
        self.loosened = loosened
        return run


def _successor(package: str, has: Mapping[str, str]) -> str | None:
    """Return the package that the catalogue puts in another's place, if that was done."""
    fixes = (fix for entry in built_in_entries() for fix in entry.fixes if package in fix.drop)
    return next((name_of(x) for fix in fixes for x in fix.add if name_of(x) in has), None)


def _holder(rule: Rule, packages: Mapping[str, str]) -> str | None:
    name = rule.new if rule.new and "." in rule.new else rule.old
    return PYTHON if name.partition(".")[0] in STANDARD_LIBRARY else holder_among(name, packages)
