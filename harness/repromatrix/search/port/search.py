"""Revive the program, move it forward with edits, and prove what comes of that."""

from dataclasses import replace

from repromatrix.search.port.code.program import Code
from repromatrix.search.port.editor import EditedRun, Editor, fewest
from repromatrix.search.port.files import users_code
from repromatrix.search.port.model import Gap, Rules, Use
from repromatrix.search.port.needs import declare, holder_of
from repromatrix.search.port.patch import Patch
from repromatrix.search.port.proof.comparison import ProofResult
from repromatrix.search.port.proof.runs import Proof
from repromatrix.search.port.requirements.loosening import Loosened
from repromatrix.search.revive.evidence import RepositoryEvidence
from repromatrix.search.revive.goal import Goal
from repromatrix.search.revive.installing import Installer
from repromatrix.search.revive.newest import Advance
from repromatrix.search.revive.remedies import starts
from repromatrix.search.revive.search import Search
from repromatrix.search.revive.tried import Tried

# A suite with so few failures is not worth a blind search for a start at which all of it passes.
_PASSES_PER_FAILURE = 4
_UNCHECKED = "The patch has passed, but its results and which edits are executed are not checked."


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
        self.loosened = Loosened()
        self.comparison: ProofResult | None = None
        self.executed: set[Use] | None = None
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
        return Patch(folder, {**self.loosened.before, **self.sources}, after)

    def run(self, goal: Goal) -> None:
        experiment = self.experiment
        experiment.expects_noise = True  # a flaky run is one that does not pass
        with experiment.running():
            if not (old := self._start()):
                return
            self.editor = editor = Editor(self._installer, self.code, self.sources, old)
            proof = Proof(self._installer.space, experiment, old)
            run = self._go(goal, editor, proof)
            while self._reject_unsafe(run, editor, proof):
                run = self._go(goal, editor, proof)
            self._final = run = self._with_requirements(run, editor)
            if run.rules:
                self.executed = editor.watcher.executed(run.tried, run.rules, list(run.rules))
            if self.advance and not (self.advance.has_arrived or run.files or _has_moved(run, old)):
                return  # the old run would only be compared with itself
            experiment.say("comparing the results with the old ones")
            for comparison in proof.comparisons(run.tried):
                self.comparison = comparison  # the budget may end the search for a better one

    def _start(self) -> Tried | None:
        """Return a run of the unedited program that passes, or else one in which some tests do."""
        search = self.revival
        self.experiment.say("looking for an environment in which it runs as it is")

        def nearly_passes() -> bool:
            outcomes = list(search.most_tests.result.tests.values()) if search.most_tests else []
            return outcomes.count("passed") > _PASSES_PER_FAILURE * outcomes.count("failed")

        search.find(starts(self.evidence), may_go_blind=True, is_enough=nearly_passes)
        search.supply_skipped()
        return search.passed or search.most_tests

    def _go(self, goal: Goal, editor: Editor, proof: Proof) -> EditedRun:
        self._final = None
        self.advance = advance = Advance(
            self._installer, editor.old, editor.attempt, editor.is_good
        )
        self.experiment.so_far = lambda: "Newer versions may work too."
        advance.go(goal)
        self.experiment.so_far = lambda: _UNCHECKED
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
            editor.unsafe[use] = Gap(why, holder_of(rule, run.tried.result.packages) or "")
        return bool(guilty)

    def _with_requirements(self, run: EditedRun, editor: Editor) -> EditedRun:
        """Add the edits of the declared requirements, and run the patch as a whole."""
        tried, old = run.tried, editor.old
        if not (_has_moved(run, old) or run.rules):
            return run
        usable_before = editor.reviewer.usable_in(run.rules, old) if run.rules else {}
        loosened = declare(run, old, usable_before)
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


def _has_moved(run: EditedRun, old: Tried) -> bool:
    return run.tried.identity != old.identity
