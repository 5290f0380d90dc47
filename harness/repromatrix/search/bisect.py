"""A bisection: check the ends, find the boundary, confirm it, and find the true culprit."""

from typing import Any

from repromatrix.commands.workbench import Workbench
from repromatrix.digest import digest
from repromatrix.errors import InputError
from repromatrix.hunt.advice import changes_link, commit_link, pin_for
from repromatrix.hunt.line import Line
from repromatrix.hunt.subjects import COMMITS, RELEASES, Subject, choose_subject, into_merge
from repromatrix.results import Outcome, SearchProbe, SearchSummary
from repromatrix.search import narrative
from repromatrix.search.answers import Bisection, Culprit, NoAnswer
from repromatrix.search.boundary import Boundary, Mark
from repromatrix.search.culprits import describe_culprits, find_culprits
from repromatrix.search.environment_diff import Mixer
from repromatrix.search.histories import Ends
from repromatrix.search.prober import Sought, Trial, Trials, check_ends, has_failed, signature_of
from repromatrix.store.database import StoredSearch
from repromatrix.study.cells import PYTHON, describe


def bisect(
    bench: Workbench, package: str | None, ends: Ends, *, try_all: bool, every_release: bool
) -> Bisection:
    subject = choose_subject(bench, package, ends, every_release)
    if try_all and not ends.good and subject.kind != RELEASES:
        raise InputError(f"--all over {subject.kind} needs a start. Give --good.")
    bench.listener.say(
        f"searching {len(subject.steps)} {subject.kind}, at {describe(subject.cell)}"
    )
    search = _Search(subject, bench)
    try:
        search.run(has_good_end=bool(ends.good), try_all=try_all)
    except NoAnswer as why:
        search.give_up(str(why))
    answer = search.answer()
    if answer.answered:
        _remember(answer, bench.evaluator.repro_key(subject.repro), bench)
    return answer


class _Search:
    def __init__(self, subject: Subject, bench: Workbench) -> None:
        self._subject = subject
        self._bench = bench
        self._line = Line(subject.steps, Trials(bench), subject.kind == RELEASES)
        self._checks = Trials(bench)
        self._sought: Sought | None = None
        self._covered = range(0)
        """The steps of which every one was tried or ruled out."""
        self.found: dict[str, Any] = {}

    def run(self, *, has_good_end: bool, try_all: bool) -> None:
        boundary = self._try_all() if try_all else self._bisect(has_good_end)
        while self._subject.kind == COMMITS and (inner := self._search_merge(boundary)):
            boundary = inner
        if not try_all:
            self._covered = range(boundary.last_good, boundary.signature_from + 1)
        self._attempt_again(boundary)
        self._describe(boundary)
        if self._subject.kind != COMMITS:
            self._find_true_culprit(boundary)

    def give_up(self, why: str) -> None:
        ends = (0, len(self._subject.steps) - 1)
        notes = [note for at in ends for note in narrative.notes_at(self._subject, self._line, at)]
        self.found = {"summary": why, "notes": notes}

    def answer(self) -> Bisection:
        subject, line = self._subject, self._line
        return Bisection(
            repro=subject.repro.name,
            kind=subject.kind,
            package=subject.name,
            cell=subject.cell,
            finds_fix=subject.finds_fix,
            probes=line.trials.probes,
            confirmations=self._checks.probes,
            transitions=narrative.transitions(subject, line, self._covered),
            strip=narrative.strip(subject, line, self._sought),
            **self.found,
        )

    def _bisect(self, has_good_end: bool) -> Boundary:
        line, steps = self._line, self._subject.steps
        last = len(steps) - 1
        ends = [0, last] if has_good_end else [last]
        named = [(steps[at].label, r) for at, r in zip(ends, line.run(ends), strict=True)]
        sought = check_ends(named[0] if has_good_end else None, named[-1], steps[last].trial().job)
        self._sought = sought
        line.recall()
        if not has_good_end and not line.seek_good(sought):
            raise NoAnswer(
                f"Nothing passes among the {len(line.results)} tried, back to "
                f"{steps[min(line.results)].label}, so the script itself may be broken, or lack a "
                f"requirement (--with): {line.results[last].reason}"
            )
        goods = [at for at, mark in line.marks(sought).items() if mark is Mark.GOOD]
        return line.search(sought, start=0 if has_good_end else max(goods))

    def _try_all(self) -> Boundary:
        line, steps = self._line, self._subject.steps
        line.run([at for at in range(len(steps)) if at not in line.unrunnable])
        self._covered = range(len(steps))
        job = steps[-1].trial().job
        ordered = sorted(line.results.items())
        passed = next((at for at, result in ordered if result.outcome is Outcome.PASS), None)
        failed = [(at, r) for at, r in ordered if has_failed(r, job.repro.spec.resolve_only)]
        later = [result for at, result in failed if passed is not None and at > passed]
        if not later:
            raise NoAnswer(narrative.why_no_turn(len(ordered), passed is not None, bool(failed)))
        expect = job.repro.spec.expect
        wanted = [result for result in later if not expect or result.outcome is Outcome.REPRODUCED]
        if not wanted:
            raise NoAnswer(f"Some fail after a pass, but none with the expected {expect}.")
        self._sought = Sought.like(wanted[0], job)
        return line.search(self._sought)

    def _search_merge(self, boundary: Boundary) -> Boundary | None:
        assert self._sought
        newer = boundary.last_good if self._subject.finds_fix else boundary.first_bad
        branch = into_merge(self._subject, newer, self._bench)
        if branch is None:
            return None
        line = Line(branch.steps, self._line.trials, is_cheap_to_plan=False)
        ends = [self._sought.mark(result) for result in line.run([0, len(branch.steps) - 1])]
        if ends != [Mark.GOOD, Mark.BAD]:
            return None  # the merge itself is the answer
        self._subject, self._line = branch, line
        return line.search(self._sought)

    def _attempt_again(self, boundary: Boundary) -> None:
        sides = [boundary.last_good, boundary.first_bad]
        again = self._checks.run([self._subject.steps[at].trial() for at in sides], round_=1)
        for at, second in zip(sides, again, strict=True):
            first = self._line.results[at]
            if first.outcome is not second.outcome or (
                first.outcome is Outcome.FAIL and signature_of(first) != signature_of(second)
            ):
                raise NoAnswer(
                    f"The confirmation disagrees: {self._subject.steps[at].label} gave "
                    f"{first.reason or first.outcome}, and then {second.reason or second.outcome}. "
                    "The program is flaky: try --repeat 5."
                )

    def _describe(self, boundary: Boundary) -> None:
        subject, results = self._subject, self._line.results
        at = (boundary.last_good, boundary.first_bad, boundary.signature_from)
        good, bad, present = steps = [subject.steps[each] for each in at]
        self.found = {
            "answered": True,
            "summary": narrative.summary(subject, self._line, boundary),
            "last_good": good.label,
            "first_bad": bad.label,
            "signature_from": present.label,
            "exact": boundary.exact,
            "skipped": [subject.steps[each].label for each in boundary.skipped],
            "dates": {step.label: step.day for step in steps if step.day},
            "error": results[boundary.signature_from].error,
            "notes": narrative.notes(subject, self._line, boundary),
        }
        if subject.repository:
            old, new = (bad, good) if subject.finds_fix else (good, bad)
            origin = self._bench.tools.git.origin(subject.repository)
            self.found["link"] = commit_link(origin, old.label, new.label)

    def _find_true_culprit(self, boundary: Boundary) -> None:
        """The date moves other packages along with the accused one."""
        subject, found = self._subject, self.found
        good, bad = (self._line.results[at] for at in (boundary.last_good, boundary.first_bad))
        job = subject.steps[boundary.first_bad].trial().job
        mixer = Mixer(subject.repro, good, bad, self._bench.planner)
        sought = Sought.like(bad, job)
        comparable = not job.repro.spec.resolve_only  # a conflict has no environment
        found["changed"] = mixer.changed if comparable else {}
        accused = subject.name if subject.kind == RELEASES else None
        is_guilty = mixer.units == [accused]
        if not comparable:
            is_guilty = bool(accused)
        elif accused and not is_guilty:
            alone = Trial(
                f"{found['last_good']}, but {accused} {found['first_bad']}", mixer.job([accused])
            )
            is_guilty = sought.mark(self._checks.run([alone])[0]) is Mark.BAD
        if comparable and not is_guilty:
            culprits, notes = find_culprits(mixer, sought, self._checks)
            found["culprits"], found["notes"] = culprits, found["notes"] + notes
            is_guilty = [culprit.package for culprit in culprits] == [accused]
        if accused and is_guilty:
            ends = (found["last_good"], found["first_bad"])
            culprit = Culprit(
                package=accused,
                last_good=ends[0],
                first_bad=ends[1],
                exact=boundary.exact,
                pin=pin_for(accused, *ends, boundary.exact),
                link=changes_link(accused, ends, good.cell[PYTHON], self._bench.tools),
            )
            found["culprits"] = [culprit]
        elif found.get("culprits"):
            but = f" But changing {accused} alone does not bring the failure." if accused else ""
            found["summary"] += f"{but} {describe_culprits(found['culprits'])}"
        if accused and comparable:
            found["confirmed"] = is_guilty
        for first in found.get("culprits", [])[:1]:
            found["pin"], found["link"] = first.pin, first.link


def _remember(answer: Bisection, repro_key: str, bench: Workbench) -> None:
    """The study's reports show it with its repro."""
    summary = SearchSummary(
        repro=answer.repro,
        package=answer.package,
        summary=f"{answer.summary} Held at {describe(answer.cell)}.",
        last_good=answer.last_good,
        first_bad=answer.first_bad,
        exact=answer.exact,
        probes=[SearchProbe.model_validate(probe.model_dump()) for probe in answer.probes],
    )
    bench.store.put(
        digest(answer.repro, answer.package, answer.cell, answer.finds_fix),
        StoredSearch(repro_key=repro_key, summary=summary),
    )
