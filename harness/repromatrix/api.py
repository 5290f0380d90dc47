"""The Python API. Further keywords are the fields of `Selection` and `Execution`."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

from repromatrix.commands import port as porting
from repromatrix.commands.bisect import run_bisect
from repromatrix.commands.blame import run_blame
from repromatrix.commands.diverge import run_diverge
from repromatrix.commands.floors import MAX_RELEASES, run_floors
from repromatrix.commands.reduce import run_reduce
from repromatrix.commands.revive import BUDGET, MAX_ATTEMPTS, run_revive
from repromatrix.commands.run import run_study
from repromatrix.commands.shared.baseline import load_baseline, to_blame
from repromatrix.commands.shared.setup import Execution
from repromatrix.listener import Listener
from repromatrix.results import Run
from repromatrix.search.bisect.answer import Bisection
from repromatrix.search.bisect.subject import Question
from repromatrix.search.blame.answer import Blame
from repromatrix.search.core.answer import Answer, StoppedBy
from repromatrix.search.core.budget import Budget
from repromatrix.search.core.history import Ends
from repromatrix.search.diverge.answer import Divergence
from repromatrix.search.floors.answer import Floors
from repromatrix.search.port.answer import Port
from repromatrix.search.reduce.answer import Reduction
from repromatrix.search.revive.answer import Revival
from repromatrix.study.flags import Selection
from repromatrix.study.keywords import as_cell, as_flags, version_text

_Answer = TypeVar("_Answer", bound=Answer)


def run(
    target: Path | str | None = None,
    *,
    out: Path | str | None = None,
    shard: str | None = None,
    preflight: bool = False,
    baseline: Run | Path | str | None = None,
    ignore_test: str | Sequence[str] = (),
    blame: bool = False,
    max_attempts: int | None = None,
    budget: str | float | None = None,
    venv: Path | str | None = None,
    listener: Listener | None = None,
    **options: Any,
) -> Run:
    """Run a study or a script. Reports are written only if `out` names a folder.

    With `blame`, the run's `blamed` holds the cause of each regression from `baseline`.
    """
    selection, execution = _split(target, options)
    folder = Path(out) if out else None
    listener = listener or Listener()
    ignored = [ignore_test] if isinstance(ignore_test, str) else ignore_test
    old = load_baseline(baseline, ignored, listener.say)
    done, _ = run_study(
        selection,
        execution,
        listener,
        folder,
        shard,
        preflight=preflight,
        venv=Path(venv) if venv else None,
        blame_since=to_blame(old, blame, max_attempts, budget),
    )
    if done.interrupted:
        raise KeyboardInterrupt
    return done


def bisect(
    target: Path | str | None = None,
    *,
    package: str | None = None,
    good: str | None = None,
    bad: str | None = None,
    all: bool = False,
    pre: bool = False,
    metric: str | None = None,
    flaky: bool = False,
    commit: Path | str | bool | None = None,
    reduce: bool = False,
    max_attempts: int | None = None,
    budget: str | float | None = None,
    listener: Listener | None = None,
    **options: Any,
) -> Bisection:
    """Find where a program broke. With no answer, `answered` is false and `summary` says why."""
    selection, execution = _split(target, options)
    limits = Budget.of_flags(max_attempts, budget)
    ends = Ends(good and version_text(good, "good"), bad and version_text(bad, "bad"))
    question = Question(package, ends, all, pre, flaky, metric)
    repository = "" if commit is True else str(commit) if commit else None
    listener = listener or Listener()
    return _whole(
        run_bisect(
            selection, execution, listener, question, limits, None, repository, reduce=reduce
        )
    )


def blame(
    target: Path | str | None = None,
    *,
    bad: Path | str | Mapping[str, object],
    good: Path | str | Mapping[str, object] | None = None,
    max_attempts: int | None = None,
    budget: str | float | None = None,
    listener: Listener | None = None,
    **options: Any,
) -> Blame:
    """Find which differences between two package lists, or two cells, matter."""
    selection, execution = _split(target, options)
    sides = as_cell(good, "good") if good else None, as_cell(bad, "bad")
    limits = Budget.of_flags(max_attempts, budget)
    return _whole(run_blame(selection, execution, listener or Listener(), *sides, limits))


def diverge(
    target: Path | str | None = None,
    *,
    good: Path | str | Mapping[str, object] | None = None,
    bad: Path | str | Mapping[str, object] | None = None,
    nan: bool = False,
    max_attempts: int | None = None,
    budget: str | float | None = None,
    listener: Listener | None = None,
    **options: Any,
) -> Divergence:
    """Find the first value that differs between two sides, or with `nan`, what makes a NaN."""
    selection, execution = _split(target, options)
    sides = as_cell(good, "good") if good else None, as_cell(bad, "bad") if bad else None
    limits, listener = Budget.of_flags(max_attempts, budget), listener or Listener()
    return _whole(run_diverge(selection, execution, listener, *sides, limits, nan=nan))


def reduce(
    target: Path | str | None = None,
    *,
    good: Path | str | Mapping[str, object] | None = None,
    bad: Path | str | Mapping[str, object] | None = None,
    max_attempts: int | None = None,
    budget: str | float | None = None,
    out: Path | str | None = None,
    listener: Listener | None = None,
    **options: Any,
) -> Reduction:
    """Shrink a failing program to one file, which is also written in `out` if that is given."""
    selection, execution = _split(target, options)
    sides = as_cell(good, "good") if good else None, as_cell(bad, "bad") if bad else None
    limits, listener = Budget.of_flags(max_attempts, budget), listener or Listener()
    folder = Path(out) if out else None
    return _whole(run_reduce(selection, execution, listener, *sides, limits, folder))


def revive(
    target: Path | str | None = None,
    *,
    venv: Path | str | None = None,
    newest: bool = False,
    network: bool = False,
    max_attempts: int = MAX_ATTEMPTS,
    budget: str | float = BUDGET,
    out: Path | str | None = None,
    listener: Listener | None = None,
    **options: Any,
) -> Revival:
    """Find an environment in which `command` runs in a repository, and write its study there."""
    selection, execution = _split(target, options)
    answer = run_revive(
        selection,
        execution,
        listener or Listener(),
        Budget.of_flags(max_attempts, budget),
        Path(venv) if venv else None,
        Path(out) if out else None,
        newest=newest,
        network=network,
    )
    return _whole(answer)


def port(
    target: Path | str | None = None,
    *,
    to: str | Sequence[str] | Mapping[str, object] = (),
    write: bool = False,
    venv: Path | str | None = None,
    network: bool = False,
    max_attempts: int = porting.MAX_ATTEMPTS,
    budget: str | float = porting.BUDGET,
    listener: Listener | None = None,
    **options: Any,
) -> Port:
    """Make a patch with which `command` runs on newer releases. `write` applies it."""
    selection, execution = _split(target, options)
    if isinstance(to, Mapping):
        to = [f"{name}={version_text(version, 'to')}" for name, version in to.items()]
    answer = porting.run_port(
        selection,
        execution,
        listener or Listener(),
        Budget.of_flags(max_attempts, budget),
        [to] if isinstance(to, str) else to,
        Path(venv) if venv else None,
        write=write,
        network=network,
    )
    return _whole(answer)


def floors(
    target: Path | str | None = None,
    *,
    package: str | Sequence[str] = (),
    max_releases: int = MAX_RELEASES,
    max_attempts: int | None = None,
    budget: str | float | None = None,
    listener: Listener | None = None,
    **options: Any,
) -> Floors:
    """Find the oldest release of each of a project's dependencies with which `command` passes."""
    selection, execution = _split(target, options)
    packages = [package] if isinstance(package, str) else package
    limits, listener = Budget.of_flags(max_attempts, budget), listener or Listener()
    return _whole(run_floors(selection, execution, listener, packages, max_releases, limits))


def _whole(answer: _Answer) -> _Answer:
    """Let Ctrl-C stop the calling program too."""
    if answer.stopped_by is StoppedBy.INTERRUPT:
        raise KeyboardInterrupt
    return answer


def _split(target: Path | str | None, options: dict[str, Any]) -> tuple[Selection, Execution]:
    given = as_flags(options)
    how = {each.name: given.pop(each.name) for each in fields(Execution) if each.name in given}
    return Selection(target=target, **given), Execution(**how)
