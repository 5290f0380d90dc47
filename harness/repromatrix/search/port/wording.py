"""Say what came of a port."""

from collections.abc import Iterator
from typing import Any

from repromatrix.report.remarks import skips_in_words
from repromatrix.search.names.dotted import starts_with
from repromatrix.search.port.answer import Edit, Left, Port, Start
from repromatrix.search.port.editor import EditedRun, Editor
from repromatrix.search.port.failures import Place, failing_places
from repromatrix.search.port.model import Gap, Rule, Use
from repromatrix.search.port.search import Porting
from repromatrix.search.revive.blockers import Blocker
from repromatrix.search.revive.candidate import Action
from repromatrix.search.revive.newest import Advance
from repromatrix.search.revive.tried import Tried
from repromatrix.secrets.door import hide
from repromatrix.text import counted, listed, one_line, sentence

_NOT_REVIVED = "Not ported: it was not seen to run as it is, so no edit could be proven."


def answer_of(porting: Porting) -> Port:
    experiment, editor, advance = porting.experiment, porting.editor, porting.advance
    answer = Port(
        stopped_by=experiment.stopped_by, attempts=len(experiment.probes), tried=experiment.probes
    )
    if not (editor and advance and (best := porting.best)):
        return answer.model_copy(update={"summary": _NOT_REVIVED, "left": _not_revived(porting)})
    old, tried, comparison = editor.old, best.tried, porting.comparison
    at_goal = editor.run_of(advance.at_goal) if advance.at_goal else best
    waiting = [
        Edit(**_where(porting, use), because=rule.because, executed=None)
        for use, rule in _changing_text(porting, at_goal)
        if use not in best.rules and not advance.has_arrived
    ]
    answer = Port(
        ported=advance.has_arrived,
        python=tried.candidate.python,
        as_of=tried.candidate.day,
        packages=tried.result.packages,
        env=tried.candidate.variables,
        changes=[
            f"{x}: {x.because}" for x in tried.candidate.changes if x.action is not Action.UNPIN
        ],
        start=Start(
            python=old.candidate.target.python,
            as_of=old.candidate.day,
            packages=old.result.packages,
        ),
        patch=porting.patch.text(),
        edits=list(dict.fromkeys(_edits(porting, best))),
        same_results=comparison.same if comparison else None,
        switches=comparison.switches if comparison else [],
        compared=comparison.compared if comparison else "",
        differences=comparison.differences if comparison else [],
        left=[
            *_left(porting, editor, advance, best if advance.has_arrived else at_goal),
            *_left_beside_the_code(porting, old, tried),
        ],
        waiting=list(dict.fromkeys(waiting)),
        notes=list(_notes(porting, old, tried)),
        stopped_by=answer.stopped_by,
        attempts=answer.attempts,
        tried=answer.tried,
    )
    return answer.model_copy(update={"summary": _summary(answer, old, tried)})


def _edits(porting: Porting, run: EditedRun) -> Iterator[Edit]:
    for use, rule in _changing_text(porting, run):
        executed = None if porting.executed is None else use in porting.executed
        yield Edit(**_where(porting, use), because=rule.because, executed=executed)
    for file, line, because in porting.loosened.edits:
        yield Edit(file=porting.patch.name_of(file), line=line, because=because, executed=True)


def _left_beside_the_code(porting: Porting, old: Tried, tried: Tried) -> Iterator[Left]:
    if lost := tried.tests_lacking(old):
        why = f"These tests passed before, and no longer run: {listed(lost, 4)}."
        yield Left(file=None, line=None, why=why)
    for file, line, why in porting.loosened.left:
        yield Left(file=porting.patch.name_of(file), line=line, why=why)


def _changing_text(porting: Porting, run: EditedRun) -> Iterator[tuple[Use, Rule]]:
    """Leave out the uses that follow an edited import, and stay as they are written."""
    lines = {name: set(data.splitlines()) for name, data in run.files.items()}
    for use, rule in sorted(run.rules.items()):
        line = porting.sources[use.file].splitlines()[use.line - 1 : use.line]
        is_kept = use.file not in lines or lines[use.file].issuperset(line)
        # A call or an import may be edited on a later line than its first.
        if use.is_import or use.is_member or not (is_kept and rule.is_rename):
            yield use, rule


def _summary(answer: Port, old: Tried, tried: Tried) -> str:
    edits = counted(len(answer.edits), "edit") if answer.edits else "no edit"
    outcomes = list(tried.result.tests.values())
    if answer.ported and (failing := outcomes.count("failed")):
        words = [
            f"On {_versions(tried)}, with {edits}, the command still fails in {failing} of "
            f"{counted(len(outcomes), 'test')}, but in none that passed before."
        ]
    elif answer.ported:
        words = [f"It runs on {_versions(tried)}, with {edits}."]
    elif tried.identity == old.identity:
        words = [f"Not ported: it stays on {_versions(tried)}, with {edits}."]
    else:
        words = [f"Partly ported: with {edits}, it gets as far as {_versions(tried)}."]
    if tried.identity != old.identity:
        words.append(f"It started on {_versions(old)}.")
    if answer.ported or answer.edits or tried.identity != old.identity:
        words.append(_of_results(answer))
    if answer.left:
        verb = "is" if len(answer.left) == 1 else "are"
        words.append(f"{counted(len(answer.left), 'thing')} {verb} left to do.")
    return " ".join(words)


def _of_results(answer: Port) -> str:
    switches = " ".join(answer.switches)
    if answer.same_results:
        return f"The results are the same{f' only with {switches}' if switches else ''}."
    verdict = "Nothing shows whether the results are the same"
    if answer.same_results is False:
        verdict = "The results have moved"
    if switches:
        verdict += f", even with {switches}, which brings them nearer"
    return f"{verdict}."


def _versions(tried: Tried) -> str:
    """Name the Python, and the frameworks or else the first few packages that it imports."""
    has, evidence = tried.result.packages, tried.candidate.evidence
    names = list(tried.job.cell.packages) or [x for x in has if evidence.is_imported(x)][:3]
    packages = "".join(f", {name} {has[name]}" for name in names if name in has)
    return f"Python {tried.candidate.python}{packages} (the releases of {tried.candidate.day})"


def _left(porting: Porting, editor: Editor, advance: Advance, run: EditedRun) -> Iterator[Left]:
    """Yield each use that the goal breaks and no rule mends, and each other blocker."""
    gaps = {**run.review.gaps, **editor.unsafe}
    # An import and the uses of its name may have found the same gap with and without advice.
    advised = {gap.why: gap for gap in gaps.values() if gap.advice}
    found = [_of_gap(porting, use, advised.get(x.why, x)) for use, x in sorted(gaps.items())]
    for use, why in sorted(run.refused.items()):
        because = run.review.rules[use].because if use in run.review.rules else ""
        found.append(Left(**_where(porting, use), why=f"{because} {sentence(why)}".strip()))
    for use, rule in sorted(editor.members.unexecuted(run.rules).items()):
        why = f"This was not executed, so its class is unknown. It may be the same: {rule.because}"
        found.append(Left(**_where(porting, use), why=why))
    yield from dict.fromkeys(found)

    def at_failure(failed: Tried, why: str, blocker: Blocker | None = None) -> Iterator[Left]:
        # A use that is listed already says more than the failure that it causes.
        places, missing = failing_places(failed, porting.sources)[-1:], str(failed.missing or "")
        if not any(_is_about(use, places, missing) for use in (*gaps, *run.refused)):
            file, line = places[0] if places else (None, None)
            yield Left(
                file=file and porting.patch.name_of(file),
                line=line,
                why=sentence(why),
                package=blocker.package if blocker else None,
                removed_in=blocker.first_bad if blocker else None,
            )

    for blocker in advance.blockers:
        yield from at_failure(blocker.failed, str(blocker), blocker)
    is_blocked = any(blocker.failed.lock for blocker in advance.blockers)
    if advance.has_arrived:
        return
    # A search that was cut short has named no blocker, but it may have seen the goal fail.
    if advance.at_goal and not editor.is_good(run.tried) and not is_blocked:
        yield from at_failure(
            run.tried, f"On {_versions(run.tried)}, it fails: {run.tried.because}"
        )
    elif not (advance.blockers or found):
        yield Left(file=None, line=None, why="The releases that were asked for were not tried.")


def _is_about(use: Use, places: list[Place], missing: str) -> bool:
    return (use.file, use.line) in places or starts_with(use.name, missing)


def _of_gap(porting: Porting, use: Use, gap: Gap) -> Left:
    why = sentence(gap.why)
    if gap.removed_in and gap.removed_in not in why:
        why += f" {gap.package} {gap.removed_in} removed it."
    if gap.advice and gap.advice not in why:
        why += f' Its releases say: "{one_line(gap.advice, 400)}"'
    return Left(
        **_where(porting, use),
        why=why,
        package=gap.package,
        removed_in=gap.removed_in,
        advice=gap.advice,
    )


def _not_revived(porting: Porting) -> list[Left]:
    search = porting.revival
    why = [porting.experiment.why_ended, search.left_to_do or ""]
    if furthest := search.furthest:
        why.insert(0, sentence(f"It got furthest on {furthest.candidate}: {furthest.because}"))
    why.append("If you know where it runs, say so with --python, and -r, --with or --as-of.")
    return [Left(file=None, line=None, why=" ".join(filter(None, why)))]


def _notes(porting: Porting, old: Tried, tried: Tried) -> Iterator[str]:
    if porting.experiment.why_ended:
        yield porting.experiment.why_ended
    if hide(text := porting.patch.text()) != text:
        yield "The patch has a secret, which is hidden, so it will not apply. Use --write."
    if failing := [test for test, outcome in old.result.tests.items() if outcome == "failed"]:
        yield f"These tests failed from the start, and prove nothing: {listed(failing, 4)}."
    if skips := skips_in_words(tried.result):
        yield sentence(skips)
    if unreadable := [f"{name} ({why})" for name, why in porting.code.unreadable.items()]:
        yield f"Some code could not be read, and is not ported: {listed(unreadable, 4)}."
    yield from (f"A guessed name, to check: {x.guess}" for x in tried.candidate.changes if x.guess)
    yield from tried.result.departures


def _where(porting: Porting, use: Use) -> dict[str, Any]:
    return {"file": porting.patch.name_of(use.file), "line": use.line, "cell": use.cell}
