"""Choose the combination to install, and write down how to get exactly what was tested."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from packaging.version import Version

from repromatrix.report.bisections import Bisected, find_boundaries
from repromatrix.report.coordinates import axis_name, cell_in_words, cell_key, sort_key
from repromatrix.report.install import (
    Install,
    checkout_statements,
    command_in_reports,
    has_local_packages,
    install_steps,
    lock_is_enough,
)
from repromatrix.report.marks import PASS, failed, mark_of
from repromatrix.report.provenance import gpu_statement, provenance_statement
from repromatrix.report_files import RECOMMENDED, generated_header
from repromatrix.results import ReproInfo, Result, Run, text_key
from repromatrix.study.axes import CPU, CUDA, PYTHON, UNSET
from repromatrix.study.cells import Cell
from repromatrix.text import listed, one_line

_PIN = re.compile(r"[A-Za-z0-9][\w.-]*==[\w.+!-]+")


@dataclass(frozen=True)
class Recommendation:
    result: Result | None
    """The result is None if every pass departs from what was asked for."""
    words: str
    command: str | None
    """The install command runs in the reports folder, and is None if no lock rebuilds the cell."""
    files: dict[str, str]
    """The contents of the lock and the constraints are keyed by path in the reports folder."""
    install: Install | None = None
    """These steps are for a reader who does not have the reports folder."""


def recommend(run: Run, results: Sequence[Result]) -> Recommendation | None:
    passes = [result for result in results if mark_of(result) is PASS]
    if not passes:
        return None
    if all(result.departures for result in passes):
        why = "No combination is recommended, since no cell that passes ran as it was asked to."
        return Recommendation(None, why, None, {})
    axes = dict.fromkeys(axis for result in passes for axis in Cell(result.cell).packages)
    failing = {cell_key(result) for result in results if failed(result)}

    def newness(result: Result) -> list[object]:
        versions = {axis: result.packages.get(axis) or result.cell.get(axis) for axis in axes}
        versions |= {PYTHON: result.cell.get(PYTHON), CUDA: result.cell.get(CUDA, CPU)}
        return [sort_key(axis, version) for axis, version in versions.items()]

    def settings_needed(result: Result) -> int:
        return sum(value != UNSET for value in Cell(result.cell).settings.values())

    def usability(result: Result) -> tuple[bool, bool, bool]:
        has_lock = run.text(result, "lock") is not None
        return not result.conda_packages, has_lock, cell_key(result) not in failing

    newest = max(passes, key=newness)
    clean = [result for result in passes if not result.departures]
    best = max(
        clean, key=lambda result: (usability(result), newness(result), -settings_needed(result))
    )
    qualifier, place = "", "machine" if best.platform else "GPU"
    if newness(best) != newness(newest) and newest.departures:
        qualifier = " that ran as asked"
        newest = max(clean, key=newness)
    if newness(best) != newness(newest):
        if qualifier:
            qualifier += " and"
        by_lock = usability(best)[:2] != usability(newest)[:2]
        passes_everywhere = f" that passes on every {place} tried"
        qualifier += " that installs from a lock" if by_lock else passes_everywhere
    words = [f"Newest working combination{qualifier}: {cell_in_words(best)}."]
    if run.repros.get(best.repro, ReproInfo()).resolve_only:
        words = [f"Newest combination that resolves, though it was not run: {cell_in_words(best)}."]
    if newer := _newer_passes(best, find_boundaries(run.searches, results)):
        words.append(f"In a bisection, it also passed with {', and with '.join(newer)}.")
    if cell_key(best) in failing:
        words.append(f"It does not pass on every {place} tried.")
    if best.cuda_libraries == "image":
        image = one_line(best.base_image or "the base image")
        words.append(f"Its CUDA libraries came from {image}, not from the lock.")
    if best.conda_packages:
        # The system libraries that come along would crowd out the package that matters.
        chosen = {k: v for k, v in best.conda_packages.items() if k in best.packages}
        conda = one_line(listed([f"{k} {v}" for k, v in (chosen or best.conda_packages).items()]))
        words.append(
            f"Only cells with packages from conda-forge pass ({conda}), "
            "so the lock alone does not rebuild it."
        )

    lock_file, constraints_file = recommended_files(best.repro)
    lock = run.text(best, "lock")
    if has_local_packages(lock or ""):
        words.append(
            "Its lock has packages that no index has, so install it with "
            "`repromatrix build --venv` or `repromatrix export`."
        )
    about = f"# {one_line(best.repro)} passed on {cell_in_words(best)}.\n"
    about += f"# {provenance_statement([best], run.as_of)} {gpu_statement([best])}\n"
    about += "".join(f"# {line}\n" for line in checkout_statements(run, best))
    if best.conda_packages:
        about += (
            "# It also had packages from conda-forge, so this file alone does not rebuild it.\n"
        )
    bodies = {} if lock is None else {lock_file: lock}
    pins = [f"{name}=={version}" for name, version in sorted(best.packages.items())]
    if pins := [pin for pin in pins if _PIN.fullmatch(pin)]:
        bodies[constraints_file] = "\n".join(pins) + "\n"
    files = {path: generated_header(path) + about + body for path, body in bodies.items()}
    if lock is None:
        return Recommendation(best, " ".join(words), None, files)
    command = command_in_reports(best, lock, lock_file) if lock_is_enough(best, lock) else None
    install = install_steps(run, best, lock, lock_file)
    return Recommendation(best, " ".join(words), command, files, install)


def _newer_passes(best: Result, boundaries: Sequence[Bisected]) -> list[str]:
    """Name the newest release that passed in the searches through this cell, if it is newer."""
    newest: dict[str, Version] = {}
    for each in boundaries:
        for version in (version for version, result in each.line if result is best):
            for probe, mark in each.probes.items():
                if mark is PASS and probe > newest.get(each.axis, version):
                    newest[each.axis] = probe
    return [f"{axis_name(axis)} {version}" for axis, version in newest.items()]


def recommended_files(repro: str) -> tuple[str, str]:
    """Return the paths of a repro's lock and constraints in the reports folder."""
    stem = f"{RECOMMENDED}/{_file_name(repro)}"
    return f"{stem}.txt", f"{stem}.constraints.txt"


def _file_name(repro: str) -> str:
    # Lower case only, since two names must stay two files on a Mac.
    safe = re.sub(r"[^a-z0-9_-]", "-", repro.lower()).lstrip("-")[:80]
    return safe if safe and safe == repro else f"{safe}_{text_key(repro)[:8]}"
