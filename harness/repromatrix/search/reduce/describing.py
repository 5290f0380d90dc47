"""Fill in the answer from the shortest program so far, however the search ends."""

import os
from collections.abc import Iterator, Mapping

from repromatrix.report.redact import Redactor
from repromatrix.search.core.answer import StoppedBy
from repromatrix.search.reduce.answer import Reduction
from repromatrix.search.reduce.candidates import CandidateTester
from repromatrix.search.reduce.header import commands_for, pins_of, with_header
from repromatrix.search.reduce.problem import SideName
from repromatrix.search.reduce.sides import SurveyedSide
from repromatrix.search.reduce.source import as_one_file, count_lines, modules_of, size_of
from repromatrix.secrets.door import hide
from repromatrix.study.cells import Cell
from repromatrix.text import counted, listed, sentence

_UNCONFIRMED = "No ordinary run has confirmed what follows."
_PRIVATE = "Its code has a secret, a home folder or a host's name, which any report hides."


def describe(
    answer: Reduction,
    problem: CandidateTester,
    sides: Mapping[SideName, SurveyedSide],
    *,
    is_confirmed: bool,
) -> None:
    bad, good, files = sides["bad"], sides.get("good"), problem.shortest
    name, body = answer.file_name, as_one_file(files)
    modules = [*modules_of(files), *problem.undeclared]
    answer.lines = count_lines(body)
    answer.requires = pins_of(bad, modules)
    answer.inlined = [f"{x} {bad.versions[x]}" for x in sorted(bad.packages_of(problem.credited))]
    answer.inlined += sorted({x for side in sides.values() for x in side.copied_checkouts()})
    answer.needs_files = list(_needed_files(bad, problem))

    remarks = [] if is_confirmed else [_UNCONFIRMED]
    commands = commands_for(bad, "bad", name, body, answer.requires)
    remarks += [
        f"Fails on {_environment(bad, good, modules)}:",
        *(f"  {each}" for each in commands),
    ]
    if good:
        answer.good_requires = pins_of(good, modules)
        commands = commands_for(good, "good", name, body, answer.good_requires)
        remarks += [
            f"Passes on {_environment(good, bad, modules)}:",
            *(f"  {each}" for each in commands),
        ]
    from_conda = {x.name for x in bad.build.lock.conda}.intersection(bad.needed_for(modules))
    if from_conda:
        remarks.append(
            f"{listed(sorted(from_conda))} came from conda-forge; the index may lack it."
        )
    if answer.inlined:
        remarks.append(
            f"Some of this code is from {' and '.join(answer.inlined)}; see its licence."
        )
    if answer.needs_files:
        remarks.append(f"{_needs(problem)} this data beside it: {listed(answer.needs_files, 20)}")
    if passed := sorted(bad.job.program().passed):
        remarks.append(f"It was run with these variables set: {', '.join(passed)}")
    if bad.job.environment.indexes or bad.job.environment.find_links:
        remarks.append("Its packages were sought on further indexes, so give uv those too.")
    if local := sorted({x for side in sides.values() for x in side.local_packages(modules)}):
        remarks.append(f"These were not taken from the index: {', '.join(local)}")
    if forced := sorted(bad.forced(modules)):
        remarks.append(
            f"If uv cannot resolve {', '.join(forced)}, install the pins with --no-deps."
        )
    redact = Redactor(names=bad.versions).data
    if redact(body) != body:
        remarks.append(_PRIVATE)
    answer.script = hide(with_header(body, bad, answer.requires, list(map(redact, remarks))))


def _environment(side: SurveyedSide, other: SurveyedSide | None, modules: list[str]) -> Cell:
    """Name a side by what it holds, since a label such as .venv means nothing to others."""
    if side.varied:
        return side.job.cell
    named = side.packages_of(modules)
    if other:
        needed = side.needed_for(modules)
        named = {x for x in needed if side.versions[x] != other.versions.get(x)}
    return side.job.cell | {name: side.versions[name] for name in sorted(named)}


def _needs(problem: CandidateTester) -> str:
    return "It needs" if problem.knows_its_data else "It may need"


def _needed_files(side: SurveyedSide, problem: CandidateTester) -> Iterator[str]:
    originals = side.originals(problem.needless_data)
    if not problem.knows_its_data:
        # Python and test runners list every folder of source, which says nothing about data.
        originals = {place: x for place, x in originals.items() if not os.path.isdir(x)}
    mounts = {place: place for place in side.mounts if place not in problem.needless_data}
    for paths in (originals | mounts).items():
        place, original = (os.path.relpath(path, side.files.cwd) for path in paths)
        yield place if place == original else f"{place} (a copy of {original})"


def without_result(answer: Reduction, spent_flag: str, seconds: float) -> str:
    """Word the end of a search that was stopped before any candidate was accepted."""
    if answer.stopped_by is StoppedBy.INTERRUPT:
        return "Nothing was reduced: it was interrupted before any shorter program was found."
    return (
        "Nothing was reduced: the budget was spent before any shorter program was found. "
        f"One run of the program takes {seconds:.1f}s, and a reduction needs hundreds of runs "
        f"that get quicker. Raise {spent_flag}."
    )


def summary_of(answer: Reduction, problem: CandidateTester, spent_flag: str, why_ended: str) -> str:
    passes = f"passes on {answer.good}, and " if answer.good else ""
    confirmed = sentence(f"It {passes}fails on {answer.bad} with {answer.failure}")
    if not problem.has_gained:
        told = f"Nothing could be cut from its {counted(answer.lines, 'line')}. {confirmed}"
    elif answer.reduced:
        told = f"Reduced from {_gain(answer, problem)}. {confirmed}"
    else:
        told = f"It went from {_gain(answer, problem)}, but no ordinary attempt has confirmed that."
    if answer.needs_files:
        told += f" {_needs(problem)} {listed(answer.needs_files)}."
    if answer.stopped_by is StoppedBy.BUDGET:
        return f"{told} The budget is spent; raise {spent_flag}, or reduce that file further."
    if answer.stopped_by is StoppedBy.INTERRUPT:
        return f"{told} It was interrupted; reduce that file to go on."
    return f"{told} {why_ended}".strip()


def _gain(answer: Reduction, problem: CandidateTester) -> str:
    """Say what became less: the lines, or else the packages, or else the characters."""
    first, last = problem.history[0], problem.shortest
    before = counted(answer.lines_before, "line")
    if answer.lines < answer.lines_before:
        return f"{before} to {answer.lines:,}"
    if gone := sorted(problem.dependencies_of(first) - problem.dependencies_of(last)):
        return f"{before} and {listed(gone)} to {counted(answer.lines, 'line')} alone"
    return f"{size_of(''.join(first.values())):,} characters to {size_of(as_one_file(last)):,}"
