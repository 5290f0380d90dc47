"""Narrow a study's jobs by `--only`, `--repro` and `--quick`."""

from collections import defaultdict
from collections.abc import Sequence

from repromatrix.errors import InputError, suggest
from repromatrix.study.axes import axis_identity, kind_of
from repromatrix.study.cells import find_axis
from repromatrix.study.flag_syntax import parse_axis
from repromatrix.study.flags import Selection
from repromatrix.study.job import Job
from repromatrix.study.matrix import REPRO, listed_values, matches, no_such_axis
from repromatrix.study.model import Axis, Study, UserText


def select_jobs(
    jobs: Sequence[Job], selection: Selection, study: Study, *, has_gpu: bool
) -> list[Job]:
    """Return the jobs that `--only`, `--repro` and `--quick` leave."""
    if selection.quick and not study.quick:
        raise InputError("--quick: the study has no `quick:` section. Add one, or use --only.")
    filters = _filters_of(selection, study, study.quick)
    try:
        chosen = select(jobs, filters)
    except InputError as error:
        if study.file or not selection.only:
            raise
        raise InputError(
            f"{error} Here the study is the command line alone, and --only narrows it. "
            "Give the versions to run with --python or --axis."
        ) from None
    # This is worked out on any host, so that a mistake in it shows on any.
    on_gpu = _quick_on_gpu(jobs, selection, study)
    if not (has_gpu and on_gpu):
        return chosen
    labels = {job.label for job in (*chosen, *on_gpu)}
    return [job for job in jobs if job.label in labels]


def _quick_on_gpu(jobs: Sequence[Job], selection: Selection, study: Study) -> list[Job]:
    if not (selection.quick and study.quick_on_gpu):
        return []
    try:
        return select(jobs, _filters_of(selection, study, study.quick_on_gpu))
    except InputError:
        is_narrowed = selection.only or selection.repro or selection.exclude or selection.in_env
        if is_narrowed or any(axis.is_from_flag for axis in study.matrix.axes):
            return []  # the flags have left those cells out
        raise


def _filters_of(selection: Selection, study: Study, quick: Sequence[Axis]) -> list[Axis]:
    filters = [_parse_filter(text, study) for text in selection.only]
    if names := [name.strip() for listed in selection.repro for name in listed.split(",")]:
        filters.append(Axis.of(REPRO, names, "--repro"))
    narrowed = {axis.name for axis in filters}
    return filters + [axis for axis in quick if selection.quick and axis.name not in narrowed]


def _parse_filter(text: str, study: Study) -> Axis:
    """Read `--only`, which also takes one of the study's values whole, commas and all."""
    name, _, whole = text.partition("=")
    axes = (axis for matrix in study.matrices for axis in matrix.axes if axis.name == name)
    if not kind_of(name).changes_lock and any(x.text == whole for a in axes for x in a.values):
        return Axis.of(name, [whole], f"--only {text}")
    return parse_axis(text, "--only")


def select(jobs: Sequence[Job], filters: Sequence[Axis]) -> list[Job]:
    """Keep the jobs that match some value of every filtered axis."""
    wanted: dict[str, list[str]] = defaultdict(list)
    for axis in filters:
        for typed in axis.values:
            _check_filter(jobs, axis.name, typed)
            wanted[axis_identity(axis.name)].append(typed.text)
    chosen = [
        job
        for job in jobs
        if all(any(matches(job, a, text) for text in texts) for a, texts in wanted.items())
    ]
    if not chosen:
        places = ", ".join(dict.fromkeys(axis.where for axis in filters))
        raise InputError(f"{places}: together these select nothing. Drop or widen one of them.")
    return chosen


def _check_filter(jobs: Sequence[Job], axis: str, typed: UserText) -> None:
    if any(matches(job, axis, typed.text) for job in jobs):
        return
    if axis == REPRO:
        advice = suggest(typed.text, dict.fromkeys(job.repro.name for job in jobs))
        raise InputError(f"{typed.where}: there is no repro '{typed.text}'. {advice}")
    values = {job.cell[name] for job in jobs if (name := find_axis(job.cell, axis))}
    if not values:
        raise no_such_axis(typed.where, axis, (name for job in jobs for name in job.cell))
    raise InputError(
        f"{typed.where}: {axis} {typed.text} selects nothing. "
        f"The study has: {listed_values(axis, values)}."
    )
