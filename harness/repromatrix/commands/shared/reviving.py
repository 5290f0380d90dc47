"""Open a repository for a search that starts by getting its program to run."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from repromatrix.commands.shared.outputs import check_out_folder
from repromatrix.commands.shared.searching import experiment_in, space_of
from repromatrix.commands.shared.setup import Execution, OpenStudy, open_study
from repromatrix.errors import InputError
from repromatrix.listener import Listener
from repromatrix.resolve.direct import named_requirement
from repromatrix.search.core.budget import Budget
from repromatrix.search.revive.evidence import RepositoryEvidence
from repromatrix.search.revive.files import repro_name, study_file
from repromatrix.search.revive.installing import Installer
from repromatrix.study.axes import PYTHON
from repromatrix.study.flags import Selection, choose_study
from repromatrix.study.job import Job

NOT_FOR_A_REPOSITORY = ("only", "repro", "quick", "in_env", "source", "expect", "try_unsupported")
# Shorter than a study's, since the search stops at a program that never ends.
_TIMEOUT = 240.0


@dataclass(frozen=True)
class OpenRepository:
    opened: OpenStudy
    evidence: RepositoryEvidence
    installer: Installer


@contextmanager
def open_repository(
    folder: Path,
    selection: Selection,
    execution: Execution,
    listener: Listener,
    limits: Budget,
    *,
    network: bool,
    out: Path | None = None,
) -> Iterator[OpenRepository]:
    check_out_folder(folder)
    study = replace(choose_study(selection), folder=folder, file=study_file(folder))
    with (
        open_study(selection, execution, listener, out=out, is_search=True, study=study) as opened,
        experiment_in(opened, listener, limits) as experiment,
    ):
        given, pythons = _given_job(opened, network=network), _given_pythons(opened)
        list_folder = opened.snapshots.list_folder
        evidence = RepositoryEvidence(given, pythons, list_folder, opened.git, opened.sources)
        for sentence in evidence.used:
            listener.say(sentence)
        yield OpenRepository(opened, evidence, Installer(space_of(opened, listener), experiment))


def _given_job(opened: OpenStudy, *, network: bool) -> Job:
    """Return the job that the flags describe, moved into the repository."""
    if len({job.cell.without([PYTHON]) for job in opened.jobs}) > 1:
        raise InputError("the search finds one environment. Give each axis but Python one value.")
    job, folder = opened.jobs[0], opened.study.folder
    spec, script, old = job.repro.spec, job.repro.script, job.environment
    keys = {
        "project": ".",
        "script": script and os.path.relpath(script, folder),
        "timeout": spec.timeout or (None if isinstance(spec.pass_after, float) else _TIMEOUT),
        "network": network,
    }
    repro = replace(job.repro.with_keys(**keys), name=repro_name(folder), folder=folder)
    named = (named_requirement(each, opened.sources) for each in (*old.unnamed, *old.direct))
    environment = replace(old, requires=(*old.requires, *named), unnamed=(), direct=())
    return Job(repro, job.cell, environment)


def _given_pythons(opened: OpenStudy) -> tuple[str, ...]:
    matrix = opened.study.matrix
    if any(axis.name == PYTHON and axis.is_from_flag for axis in matrix.axes):
        return tuple(job.cell.python for job in opened.jobs)
    for rule in (rule for rule in matrix.exclude if PYTHON in rule.values):
        raise InputError(f"{rule.where}: name the Pythons to try with --python.")
    return ()
