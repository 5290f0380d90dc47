"""Choose the combination to install, and write down how to get exactly what was tested."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import PurePosixPath

from packaging.version import Version

from repromatrix.report.bisections import Bisected
from repromatrix.report.coordinates import (
    axis_name,
    cell_in_words,
    cell_key,
    sort_key,
    value_in_words,
)
from repromatrix.report.marks import PASS, failed, mark_of
from repromatrix.report.provenance import gpu_statement, provenance_statement
from repromatrix.report.rerun import PLACEHOLDER, checkout_statements, rerun_words
from repromatrix.report_files import RECOMMENDED, generated_header
from repromatrix.results import Result, Run, text_key
from repromatrix.study.axes import CPU, CUDA, PYTHON, UNSET
from repromatrix.study.cells import Cell
from repromatrix.text import listed, one_line, shell_command

_PIN = re.compile(r"[A-Za-z0-9][\w.-]*==[\w.+!-]+")
_LOCAL_PACKAGE = " @ ./local/"


@dataclass(frozen=True)
class Install:
    """How to get the environment of a cell."""

    lock_file: str | None
    """The lock's path in the reports folder. It is None where the lock alone is not enough."""
    command: str
    """With a lock, this runs beside a saved copy of it. Otherwise it runs in the study's folder."""
    notes: list[str]
    """Each is a sentence on what the command makes, or on what else is needed."""


@dataclass(frozen=True)
class Recommendation:
    result: Result | None
    """The result is None if every pass departs from what was asked for."""
    words: str
    command: str | None = None
    """The install command runs in the reports folder, and is None if no lock rebuilds the cell."""
    files: dict[str, str] = field(default_factory=dict)
    """The contents of the lock and the constraints are keyed by path in the reports folder."""
    install: Install | None = None
    """These steps are for a reader who does not have the reports folder."""
    needs: list[str] = field(default_factory=list)
    """Each is a sentence on code that the cell had, and that the command does not install."""


def recommend(run: Run, results: list[Result], boundaries: list[Bisected]) -> Recommendation | None:
    passes = [result for result in results if mark_of(result) is PASS]
    if not passes:
        return None
    if all(result.yanked for result in passes):
        why = "No combination is recommended, since every cell that passes has a yanked release."
        return Recommendation(None, why)
    passes = [result for result in passes if not result.yanked]
    if all(result.departures for result in passes):
        why = "No combination is recommended, since no cell that passes ran as it was asked to."
        return Recommendation(None, why)
    released = [result for result in passes if not Cell(result.cell).candidates]
    if any(not result.departures for result in released):
        passes = released
    best, which = _choose(run, results, passes)
    words = [f"Install {which}: {cell_in_words(best)}."]
    if run.info(best.repro).resolve_only:
        words = [f"Newest combination that resolves, though it was not run: {cell_in_words(best)}."]
    words += _cautions(run, best, results, boundaries)
    lock, lock_file = run.text(best, "lock"), recommended_files(best.repro)[0]
    install, command = install_steps(run, best, lock_file), None
    if lock is not None and install and install.lock_file:
        # The reports folder may hold a .venv of the user's own, so nothing in it is deleted.
        command = _uv_command(best, lock, lock_file, ".venv", "--allow-existing")
    needs = checkout_statements(run, best)
    return Recommendation(best, " ".join(words), command, _files(run, best), install, needs)


def _choose(run: Run, results: list[Result], passes: list[Result]) -> tuple[Result, str]:
    """Return the best of the passes, and words for the sense in which it is the newest."""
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
    qualifiers = []
    if newness(best) != newness(newest) and newest.departures:
        qualifiers.append(" that ran as asked")
        newest = max(clean, key=newness)
    if newness(best) != newness(newest):
        by_lock = usability(best)[:2] != usability(newest)[:2]
        passes_everywhere = f" that passes on every {_place(best)} tried"
        qualifiers.append(" that installs from a lock" if by_lock else passes_everywhere)
    return best, f"the newest working combination{' and'.join(qualifiers)}"


def _cautions(
    run: Run, best: Result, results: list[Result], boundaries: list[Bisected]
) -> Iterator[str]:
    """Yield a sentence on each thing that a reader should know before installing a cell."""
    if unreleased := list(Cell(best.cell).candidates):
        yield f"That has an unreleased {one_line(listed(unreleased))}."
    if newer := _newer_passes(best, boundaries):
        yield f"In a bisection, it also passed with {', and with '.join(newer)}."
    if any(failed(each) and cell_key(each) == cell_key(best) for each in results):
        yield f"It does not pass on every {_place(best)} tried."
    if best.cuda_libraries == "image":
        image = one_line(best.base_image or "the base image")
        yield f"Its CUDA libraries came from {image}, not from the lock."
    if best.conda_packages:
        # The system libraries that come along would crowd out the package that matters.
        chosen = {k: v for k, v in best.conda_packages.items() if k in best.packages}
        conda = one_line(listed([f"{k} {v}" for k, v in (chosen or best.conda_packages).items()]))
        yield (
            f"Only cells with packages from conda-forge pass ({conda}), "
            "so the lock alone does not rebuild it."
        )
    if _LOCAL_PACKAGE in (run.text(best, "lock") or ""):
        yield (
            "Its lock has packages that no index has, so install it with "
            '"repromatrix build --venv" or "repromatrix export".'
        )


def _place(result: Result) -> str:
    return "machine" if result.platform else "GPU"


def install_steps(run: Run, result: Result, lock_file: str) -> Install | None:
    """Return how to install a cell whose lock is saved as this file, or None if nothing does."""
    lock = run.text(result, "lock")
    if lock is None:
        return None
    saved, needs = PurePosixPath(lock_file), checkout_statements(run, result)
    # A name of its own, so that making it afresh cannot destroy the reader's .venv.
    venv = f".venv-{saved.stem}"
    if not (result.conda_packages or _LOCAL_PACKAGE in lock):
        device = value_in_words(CUDA, Cell(result.cell).cuda)
        platform = f" on {one_line(result.hardware.platform, 60)}" if result.hardware else ""
        made = f"The command needs uv, and makes {venv} afresh each time."
        notes = [f"{made} The lock is for {device}{platform}.", *needs]
        return Install(lock_file, _uv_command(result, lock, saved.name, venv, "--clear"), notes)
    if result.rerun[:2] != ["repromatrix", "run"]:
        return None
    flags = rerun_words(run, result)[2:]
    if result.preflight and "--preflight" in flags:
        flags.remove("--preflight")
    if any(PLACEHOLDER in word for word in flags):
        needs.append(f"Put your checkout in place of {PLACEHOLDER}.")
    return Install(None, shell_command(["repromatrix", "build", "--venv", venv, *flags]), needs)


def _files(run: Run, best: Result) -> dict[str, str]:
    about = [
        f"{one_line(best.repro)} passed on {cell_in_words(best)}.",
        f"{provenance_statement([best], run.as_of)} {gpu_statement([best])}",
        *checkout_statements(run, best),
    ]
    if best.conda_packages:
        about.append(
            "It also had packages from conda-forge, so this file alone does not rebuild it."
        )
    pins = (f"{name}=={version}" for name, version in sorted(best.packages.items()))
    constraints = "".join(f"{pin}\n" for pin in pins if _PIN.fullmatch(pin))
    bodies = run.text(best, "lock"), constraints or None
    return {
        path: generated_header(path) + "".join(f"# {line}\n" for line in about) + body
        for path, body in zip(recommended_files(best.repro), bodies, strict=True)
        if body is not None
    }


def _uv_command(result: Result, lock: str, path: str, venv: str, if_it_exists: str) -> str:
    python = one_line(result.cell.get(PYTHON) or result.python or "", 40)
    # A git or folder requirement has no hash, and uv would refuse the whole file.
    hashes = ["--require-hashes"] if _is_hashed(lock) else []
    create = ["uv", "venv", if_it_exists, *(["--python", python] if python else []), venv]
    # Without --python, uv would install into whichever environment is active.
    install = ["uv", "pip", "install", "--python", venv, *hashes, "--no-deps", "-r", path]
    return f"{shell_command(create)} && {shell_command(install)}"


@lru_cache(maxsize=256)  # many cells share a lock
def _is_hashed(lock: str) -> bool:
    lines = [line.strip() for line in lock.replace("\\\n", " ").splitlines()]
    return all("--hash=" in line for line in lines if line and not line.startswith(("#", "--")))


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
    # Lower case only, since two names must stay two files on a Mac.
    stem = re.sub(r"[^a-z0-9_-]", "-", repro.lower()).lstrip("-")[:80]
    if not stem or stem != repro:
        stem += f"_{text_key(repro)[:8]}"
    return f"{RECOMMENDED}/{stem}.txt", f"{RECOMMENDED}/{stem}.constraints.txt"
