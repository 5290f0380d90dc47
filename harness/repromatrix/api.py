"""The Python API. Further keywords are the fields of `Selection` and `Execution`."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

from repromatrix.commands import port as porting
from repromatrix.commands.bisect import run_bisect
from repromatrix.commands.blame import run_blame
from repromatrix.commands.diff import run_diff
from repromatrix.commands.diverge import run_diverge
from repromatrix.commands.floors import MAX_RELEASES, run_floors
from repromatrix.commands.reduce import run_reduce
from repromatrix.commands.revive import BUDGET, MAX_ATTEMPTS, run_revive
from repromatrix.commands.run import run_study
from repromatrix.commands.shared.baseline import load_baseline
from repromatrix.commands.shared.blaming import blame_request
from repromatrix.commands.shared.searching import SearchRequest
from repromatrix.commands.shared.setup import Execution
from repromatrix.listener import Listener
from repromatrix.report.compare import Diff
from repromatrix.results import Run
from repromatrix.search.bisect.answer import Bisection
from repromatrix.search.blame.answer import Blame
from repromatrix.search.core.answer import Answer, StoppedBy
from repromatrix.search.core.budget import Budget
from repromatrix.search.diverge.answer import Divergence
from repromatrix.search.floors.answer import Floors
from repromatrix.search.port.answer import Port
from repromatrix.search.reduce.answer import Reduction
from repromatrix.search.revive.answer import Revival
from repromatrix.study.flags import Selection
from repromatrix.study.keywords import as_cell, as_flags, version_text

_Side = Path | str | Mapping[str, object]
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
    listener = listener or Listener()
    old = load_baseline(baseline, _list(ignore_test), listener.say)
    done, _ = run_study(
        selection,
        execution,
        listener,
        _path(out),
        shard,
        preflight=preflight,
        venv=_path(venv),
        to_blame=blame_request(old, blame, max_attempts, budget),
    )
    if done.interrupted:
        raise KeyboardInterrupt
    return done


def diff(
    old: Run | Path | str,
    new: Run | Path | str | None = None,
    *,
    ignore_test: str | Sequence[str] = (),
    listener: Listener | None = None,
) -> Diff:
    """Compare two runs. Given one, compare its candidates with releases, as `--fail-on worse` does.

    The gate fails if `exit_code` is not 0.
    """
    return run_diff(old, new, _list(ignore_test), (listener or Listener()).say)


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
    request = _request(target, options, listener, max_attempts, budget)
    answer = run_bisect(
        request,
        package,
        good=good and version_text(good, "good"),
        bad=bad and version_text(bad, "bad"),
        try_all=all,
        every_release=pre,
        metric=metric,
        flaky=flaky,
        commit="" if commit is True else str(commit) if commit else None,
        reduce=reduce,
        out=None,
    )
    return _unless_interrupted(answer)


def blame(
    target: Path | str | None = None,
    *,
    bad: _Side,
    good: _Side | None = None,
    max_attempts: int | None = None,
    budget: str | float | None = None,
    listener: Listener | None = None,
    **options: Any,
) -> Blame:
    """Find which differences between two package lists, or two cells, matter."""
    request = _request(target, options, listener, max_attempts, budget)
    answer = run_blame(request, as_cell(bad, "bad"), _side(good, "good"), out=None)
    return _unless_interrupted(answer)


def diverge(
    target: Path | str | None = None,
    *,
    good: _Side | None = None,
    bad: _Side | None = None,
    nan: bool = False,
    max_attempts: int | None = None,
    budget: str | float | None = None,
    listener: Listener | None = None,
    **options: Any,
) -> Divergence:
    """Find the first value that differs between two sides, or with `nan`, what makes a NaN."""
    request = _request(target, options, listener, max_attempts, budget)
    answer = run_diverge(request, _side(good, "good"), _side(bad, "bad"), nan, out=None)
    return _unless_interrupted(answer)


def reduce(
    target: Path | str | None = None,
    *,
    good: _Side | None = None,
    bad: _Side | None = None,
    max_attempts: int | None = None,
    budget: str | float | None = None,
    out: Path | str | None = None,
    listener: Listener | None = None,
    **options: Any,
) -> Reduction:
    """Shrink a failing program to one file, which is also written in `out` if that is given."""
    request = _request(target, options, listener, max_attempts, budget)
    answer = run_reduce(request, _side(good, "good"), _side(bad, "bad"), _path(out))
    return _unless_interrupted(answer)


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
    request = _request(target, options, listener, max_attempts, budget)
    return _unless_interrupted(run_revive(request, _path(venv), newest, network, _path(out)))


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
    request = _request(target, options, listener, max_attempts, budget)
    if isinstance(to, Mapping):
        to = [f"{name}={version_text(version, 'to')}" for name, version in to.items()]
    return _unless_interrupted(porting.run_port(request, _list(to), write, _path(venv), network))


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
    request = _request(target, options, listener, max_attempts, budget)
    return _unless_interrupted(run_floors(request, _list(package), max_releases))


def _unless_interrupted(answer: _Answer) -> _Answer:
    """Let Ctrl-C stop the calling program too."""
    if answer.stopped_by is StoppedBy.INTERRUPT:
        raise KeyboardInterrupt
    return answer


def _request(
    target: Path | str | None,
    options: dict[str, Any],
    listener: Listener | None,
    max_attempts: int | None,
    budget: str | float | None,
) -> SearchRequest:
    limits = Budget.of_flags(max_attempts, budget)
    return SearchRequest(*_split(target, options), listener or Listener(), limits)


def _split(target: Path | str | None, options: dict[str, Any]) -> tuple[Selection, Execution]:
    given = as_flags(options)
    how = {each.name: given.pop(each.name) for each in fields(Execution) if each.name in given}
    return Selection(target=target, **given), Execution(**how)


def _side(side: _Side | None, keyword: str) -> str | None:
    return as_cell(side, keyword) if side else None


def _path(path: Path | str | None) -> Path | None:
    return Path(path) if path else None


def _list(texts: str | Sequence[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)
