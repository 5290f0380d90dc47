"""Real runs of a program before and after a port that the test makes by hand."""

from contextlib import contextmanager
from dataclasses import dataclass, replace

from repromatrix.commands.shared.repository import folder_and_program
from repromatrix.commands.shared.searching import experiment_in, space_of
from repromatrix.commands.shared.setup import Execution, open_study
from repromatrix.listener import Listener
from repromatrix.search.core.budget import Budget
from repromatrix.search.revive.candidate import Action, Candidate, Change
from repromatrix.search.revive.evidence import RepositoryEvidence
from repromatrix.search.revive.installing import Installer
from repromatrix.search.revive.tried import Tried
from repromatrix.study.flags import Selection, choose_study
from repromatrix.study.job import Job, Overlay
from repromatrix.system.days import today
from rigs.user_folder import PYTHON


@dataclass
class Runs:
    installer: Installer
    evidence: RepositoryEvidence

    @property
    def parts(self):
        return self.installer.space, self.installer.experiment

    def old(self, day=None, python=PYTHON):
        """Run it with what it declares."""
        return self._run(Candidate(self.evidence, day or today(), python), {})

    def new(self, files=None, python=PYTHON, outputs=()):
        """Run it on the newest releases, with these files in place of its own."""
        candidate = Candidate(self.evidence, today(), python).changed(Change(Action.UNPIN))
        return self._run(candidate, files or {}, outputs)

    def _run(self, candidate, files, outputs=()):
        space, experiment = self.parts
        prepared = self.installer.lock(candidate)
        overlay = Overlay({name: text.encode() for name, text in files.items()})
        plan = space.plan_job(replace(prepared.job, overlay=overlay, outputs=outputs))
        trial = replace(prepared.trial, plan=plan)
        return Tried(candidate, trial, prepared.resolution, experiment.run([trial])[0])


@contextmanager
def runs_of(*command, backend="venv", **flags):
    """Open the repository in the current folder, as `revive` does."""
    folder, selection = folder_and_program(Selection(command=command, **flags), "revive")
    study, listener = replace(choose_study(selection), folder=folder), Listener()
    with (
        open_study(
            selection, Execution(backend=backend), listener, is_search=True, study=study
        ) as opened,
        experiment_in(opened, listener, Budget()) as experiment,
    ):
        job = opened.jobs[0]
        spec = job.repro.spec.model_copy(update={"project": "."})
        given = Job(replace(job.repro, folder=folder, spec=spec), job.cell, job.environment)
        list_folder = opened.snapshots.list_folder
        evidence = RepositoryEvidence(given, (), list_folder, opened.git, opened.sources)
        yield Runs(Installer(space_of(opened, listener), experiment), evidence)
