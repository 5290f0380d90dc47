"""A blame: read the two environments, check them, and find the culprits."""

from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from repromatrix.commands.workbench import Workbench
from repromatrix.errors import InputError
from repromatrix.package_lists import read_package_list
from repromatrix.resolve.environment import exact_version, name_of
from repromatrix.results import Outcome
from repromatrix.runner.job import Job, State
from repromatrix.search.answers import Blame, NoAnswer
from repromatrix.search.culprits import describe_culprits, find_culprits
from repromatrix.search.environment_diff import Mixer
from repromatrix.search.fixed_axes import candidate_cells, sole_repro
from repromatrix.search.prober import Trial, Trials, check_ends
from repromatrix.study.cells import CUDA, PYTHON, Cell, describe, value_order
from repromatrix.study.load import axis_name
from repromatrix.study.matrix import arranged, find_axis
from repromatrix.study.model import Repro, Typed
from repromatrix.study.values import check_requirement, is_name
from repromatrix.study.versions import LATEST, resolve

_MAX_NEIGHBOURS = 8


def blame(bench: Workbench, good: str | None, bad: str) -> Blame:
    repro, trials = sole_repro(bench), Trials(bench)
    notes: list[str] = []
    bad_end = _read_end(bad, "--bad", repro, bench, notes)
    good_end = _read_end(good, "--good", repro, bench, notes) if good else None
    if good_end and good_end.job.request and good_end.job.request == bad_end.job.request:
        raise InputError("--good and --bad are the same environment. Give two that differ.")
    if good_end and good_end.job.cell[CUDA] != bad_end.job.cell[CUDA]:
        raise InputError(
            "--good and --bad differ in CUDA, and blame moves packages only. Match them."
        )
    found: dict[str, Any] = {}
    try:
        ends = [good_end or _nearest_green(bad_end, repro, trials), bad_end]
        results = trials.run(ends)
        conflicts = any(result.outcome is Outcome.INSTALL_FAILED for result in results)
        as_listed = conflicts and all(map(_is_a_freeze, ends))
        if as_listed:
            notes.append("an environment's packages conflict, so both are installed just as listed")
            results = trials.run([_without_dependencies(end, bench) for end in ends])
        sought = check_ends((ends[0].label, results[0]), (bad_end.label, results[1]), bad_end.job)
        mixer = Mixer(ends[1].job.repro, results[0], results[1], bench.planner, as_listed)
        found = {"error": results[1].error, "changed": mixer.changed}
        culprits, more = find_culprits(mixer, sought, trials)
        summary = f"{describe_culprits(culprits)} It fails with {results[1].reason.rstrip(' .:')}."
        found |= {"answered": True, "culprits": culprits, "summary": summary}
        notes += more
    except NoAnswer as why:
        found["summary"] = str(why)
    return Blame(repro=repro.name, probes=trials.probes, notes=notes, **found)


def _read_end(text: str, flag: str, repro: Repro, bench: Workbench, notes: list[str]) -> Trial:
    if "=" in text and not Path(text).exists():
        job = _job_in_cell(text, flag, repro, bench)
        return Trial(describe(job.cell), job)
    listed = read_package_list(Path(text))
    notes += listed.skipped
    try:
        requires = tuple(map(check_requirement, listed.requirements))
    except ValueError as error:
        raise InputError(f"{text}: {error}.") from None
    if not requires:
        raise InputError(f"{text}: lists no package. Give the output of `pip freeze`.")
    held = candidate_cells(bench, [])[0]
    asked = any(a.name == PYTHON and a.where.startswith("--") for a in bench.study.grid.axes)
    cell = {PYTHON: held[PYTHON] if asked else listed.python or held[PYTHON], CUDA: held[CUDA]}
    named = set(map(name_of, requires))
    alone = tuple(
        next((each for each in requires if name_of(each) == name_of(own)), own)
        for own in repro.spec.no_deps
    )
    repro = replace(
        repro,
        spec=repro.spec.model_copy(update={"no_deps": alone}),
        requires=(*requires, *(own for own in repro.requires if name_of(own) not in named)),
        constraints=listed.constraints,
    )
    return Trial(text, bench.planner.job(repro, cell))


def _job_in_cell(text: str, flag: str, repro: Repro, bench: Workbench) -> Job:
    given, latest = {}, set()
    for word in text.replace(",", " ").split():
        axis, _, value = word.replace("==", "=").partition("=")
        if not is_name(axis) or not value:
            raise InputError(
                f"{flag}: {text!r} is no file, and no cell like python=3.11,jax=0.5.0."
            )
        axis = find_axis(bench.pairings[0].cell, axis) or axis_name(axis)
        given[axis] = resolve(axis, Typed(value, flag), bench.tools)[-1]
        latest |= {axis} if value.lower() == LATEST else set()
    rests = candidate_cells(bench, [axis for axis in given if axis != CUDA])
    cells = [arranged(rest | given) for rest in rests]
    jobs = (bench.planner.job(repro, c, bench.latest_in(c) | latest) for c in cells)
    first = next(jobs)
    return next((job for job in chain([first], jobs) if job.state is State.RUNNABLE), first)


def _nearest_green(bad: Trial, repro: Repro, trials: Trials) -> Trial:
    bench, red = trials.bench, bad.job.cell
    cells = [pairing.cell for pairing in bench.pairings if pairing.cell[CUDA] == red[CUDA]]

    def distance(cell: Cell) -> tuple[int, int]:
        steps = []
        for axis in (axis for axis in cell if cell[axis] != red.get(axis, cell[axis])):
            order = sorted({red[axis], *(c[axis] for c in cells if axis in c)}, key=value_order)
            steps.append(abs(order.index(cell[axis]) - order.index(red[axis])))
        return len(steps), sum(steps)

    jobs = (
        bench.planner.job(repro, cell, bench.latest_in(cell))
        for cell in sorted(cells, key=distance)
        if cell != red
    )
    runnable = [job for job in jobs if job.state is State.RUNNABLE]
    for number, job in enumerate(runnable):
        trial = Trial(describe(job.cell), job)
        is_worth_it = number < _MAX_NEIGHBOURS or bench.evaluator.is_stored(job)
        if is_worth_it and trials.run([trial])[0].outcome is Outcome.PASS:
            trials.probes.pop()  # the check of both ends lists it
            return trial
    raise NoAnswer("No cell near the bad one passes. Name a good environment with --good.")


def _is_a_freeze(end: Trial) -> bool:
    return Path(end.label).is_file() and all(map(exact_version, end.job.repro.requires))


def _without_dependencies(end: Trial, bench: Workbench) -> Trial:
    """pip lets an environment break its own packages' bounds, and people do run such ones."""
    repro = end.job.repro
    spec = repro.spec.model_copy(update={"no_deps": (*repro.spec.no_deps, *repro.requires)})
    return Trial(end.label, bench.planner.job(replace(repro, requires=(), spec=spec), end.job.cell))
