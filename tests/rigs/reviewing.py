"""A real reviewer for a folder, with environments that a test describes."""

from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date

from repromatrix.commands.shared.searching import experiment_in, space_of
from repromatrix.commands.shared.setup import Execution, open_study
from repromatrix.listener import Listener
from repromatrix.search.core.budget import Budget
from repromatrix.search.core.experiment import Experiment
from repromatrix.search.core.trial import Trial
from repromatrix.search.port.review.reviewer import Reviewer
from repromatrix.search.revive.candidate import Action, Candidate, Change
from repromatrix.search.revive.evidence import RepositoryEvidence
from repromatrix.search.revive.installing import Installer
from repromatrix.study.flags import Selection
from repromatrix.study.job import Overlay


@dataclass
class Desk:
    reviewer: Reviewer
    installer: Installer
    evidence: RepositoryEvidence
    experiment: Experiment

    def environment(self, requires=(), python=None, day=None):
        added = tuple(Change(Action.ADD, each) for each in requires)
        prepared = self.installer.lock(
            Candidate(self.evidence, day or date.today(), python or self.python, added)
        )
        assert prepared.lock, prepared.resolution.reason
        return prepared

    @property
    def python(self):
        return self.evidence.given.cell.python

    def output(self, prepared, files=None):
        """Return what train.py prints, with these files in place of the folder's."""
        job = replace(prepared.job, overlay=Overlay(files))
        done = self.experiment.peek(Trial("the program", self.installer.space.plan_job(job)))
        log = done.observed[0].log if done.observed else ""
        assert done.result.outcome == "pass", f"{done.result.reason}\n{log}"
        return log


@contextmanager
def desk_here(python=None, listener=None):
    listener = listener or Listener()
    selection = Selection(command=["python", "-W", "ignore", "train.py"], python=python)
    with (
        open_study(selection, Execution(backend="venv"), listener, is_search=True) as opened,
        experiment_in(opened, listener, Budget()) as experiment,
    ):
        job, space = opened.jobs[0], space_of(opened, listener)
        spec = job.repro.spec.model_copy(update={"project": "."})
        given = replace(job, repro=replace(job.repro, spec=spec))
        list_folder = opened.snapshots.list_folder
        evidence = RepositoryEvidence(given, (), list_folder, opened.git, opened.sources)
        yield Desk(Reviewer(space, experiment), Installer(space, experiment), evidence, experiment)
