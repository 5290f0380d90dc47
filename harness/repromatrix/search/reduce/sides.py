"""Run the user's own program once on each side, and learn what it is made of."""

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from packaging.utils import canonicalize_name

from repromatrix.backends.protocol import BuildSpec
from repromatrix.frameworks import frameworks_among
from repromatrix.guest import GUEST
from repromatrix.inputs.program_files import SOURCE, ProgramFiles
from repromatrix.resolve.environment import name_of
from repromatrix.resolve.git_versions import GIT
from repromatrix.results import Outcome
from repromatrix.runner.evaluation import Evaluation
from repromatrix.search.core.space import SearchSpace
from repromatrix.search.core.trial import Trial
from repromatrix.study.job import RECORD, Job, Overlay

Fact = dict[str, Any]
"""One line of what `guest/survey.py` wrote."""


def surveyed(trial: Trial, space: SearchSpace) -> Trial:
    survey = Overlay({"start.py": (GUEST / "survey.py").read_bytes()})
    job = replace(trial.plan.job, recorder=survey, outputs=(RECORD,))
    return replace(trial, plan=space.plan_job(job))


def confined(job: Job, **changes: object) -> Job:
    """Return a job that runs mutilated code, with some keys of its repro changed."""
    repro = job.repro.with_keys(**changes, network=False)
    mounts = tuple(replace(mount, writable=False) for mount in job.repro.mounts)
    repro = replace(repro, mounts=mounts)
    return replace(job, repro=repro, recorder=Overlay(), outputs=(), is_confined=True)


@dataclass
class SurveyedSide:
    label: str
    done: Evaluation
    """The run of the user's own program."""
    build: BuildSpec
    files: ProgramFiles
    home: str = ""
    """The folder of the main file, in which a candidate's files are put."""
    varied: set[str] = field(default_factory=set)
    """The packages that its cell names, and that the other side has at another version."""
    args: list[str] = field(default_factory=list)
    """What candidates are given on the command line."""
    missing_fixtures: list[str] = field(default_factory=list)
    """The fixtures of pytest and its plugins for which the test is given None."""
    data: dict[str, str] = field(default_factory=dict)
    """Where each other file of a candidate comes from, by the user's own path. A source is a path
    from the attempt's folder or, if it starts with a slash, from the environment's."""

    @property
    def job(self) -> Job:
        return self.done.plan.job

    @property
    def versions(self) -> dict[str, str]:
        return self.build.lock.versions

    @property
    def named_packages(self) -> set[str]:
        return self.versions.keys() & set(map(canonicalize_name, self.job.cell.packages))

    @property
    def hangs(self) -> bool:
        return self.done.result.outcome is Outcome.TIMEOUT

    @property
    def seconds(self) -> float:
        return max(each.seconds for each in self.done.observed)

    @property
    def peak_memory(self) -> int:
        return max(each.peak_memory or 0 for each in self.done.observed)

    @property
    def mounts(self) -> dict[str, str]:
        inside = (x.target for x in self.job.repro.mounts if not os.path.isabs(x.target))
        return {f"{self.files.cwd}/{x}": f"files{self.files.cwd}/{x}" for x in inside}

    def originals(self, needless: Iterable[str]) -> dict[str, str]:
        """Return the user's own file for each place in `data` that is still wanted."""
        found = {}
        for place in sorted(self.data.keys() - set(needless)):
            paths = [self.data[place].removeprefix("files")]
            if self.data[place].startswith("/"):  # it was installed with the project
                name = os.path.relpath(place, self.home)
                paths = [f"{self.files.cwd}/{name}", f"{self.files.cwd}/src/{name}"]
            if path := next(filter(os.path.exists, paths), None):
                found[place] = path
        return found

    def facts(self, kind: str) -> list[Fact]:
        return [each for each in self._facts if each["kind"] == kind]

    @cached_property
    def _facts(self) -> list[Fact]:
        record = self.done.files.get(RECORD)
        # The last line is cut short if the program was killed just then.
        return list(map(json.loads, record.read_text().split("\n")[:-1])) if record else []

    @cached_property
    def distributions(self) -> dict[str, Fact]:
        """Of two with one name, the first on the path is the one that is imported."""
        return {canonicalize_name(x["name"]): x for x in reversed(self.facts("distribution"))}

    def own_modules(self) -> Iterator[Fact]:
        """Yield the modules from the user's folders, and from the project if it is installed."""
        for module in self.facts("module"):
            if canonicalize_name(module["distribution"] or "") not in self.versions:
                yield module

    def copied_checkouts(self) -> list[str]:
        """Return the name of the `--source` checkout, if the run imported from it."""
        name, folder = self.job.repro.spec.source, self.files.folders.get(SOURCE)
        is_used = any(x["path"].startswith(f"{folder}/") for x in self.own_modules())
        return [name] if name and is_used else []

    def paths_used(self) -> Iterator[str]:
        """Yield the user's files and folders that the run read, listed or looked for."""
        for dependency in self.done.dependencies:
            kind, _, name = dependency.partition(" ")
            if kind in ("read", "list", "stat") and GIT not in name.split("/"):
                yield os.path.normpath(self.files.path_of(name))

    def packages_of(self, modules: Iterable[str]) -> set[str]:
        tops = {module.partition(".")[0] for module in modules}
        found = (name for name, x in self.distributions.items() if tops & set(x["modules"]))
        return set(found) & self.versions.keys()

    def needed_for(self, modules: Iterable[str]) -> list[str]:
        """Return the packages that a script with these imports is to be run with."""
        if self.job.cell.wants_gpu:  # nothing imports CUDA's libraries by name
            return list(self.versions)
        needed = self.with_needs(self.packages_of(modules) | self.varied)
        imported = self.packages_of(each["name"] for each in self.facts("import"))
        # An old jax does not declare jaxlib.
        for framework in frameworks_among(needed):
            companions = [framework.runtime or "", *filter(framework.is_companion, imported)]
            needed |= self.with_needs(companions)
        return sorted(needed)

    def modules_beyond(self, modules: Iterable[str]) -> set[str]:
        """Return the modules that the run imported from packages that such a script would lack."""
        needed = self.distributions.keys() & self.needed_for(modules)
        given = {module for name in needed for module in self.distributions[name]["modules"]}
        imported = {each["name"].partition(".")[0] for each in self.facts("import")}
        return {module for module in imported - given if self.packages_of([module])}

    def forced(self, modules: Iterable[str]) -> set[str]:
        """Return the needed packages whose declared requirements were set aside."""
        environment = self.job.environment
        names = map(name_of, (*environment.no_deps, *environment.overrides))
        return set(names).intersection(self.needed_for(modules))

    def local_packages(self, modules: Iterable[str]) -> set[str]:
        """Return the needed packages that came from a file or a folder of this machine."""
        local = {each.name for each in self.build.lock.packages if each.is_local}
        return local.intersection(self.needed_for(modules))

    def with_needs(self, packages: Iterable[str]) -> set[str]:
        """Return those of the packages that are installed, with all that they require."""
        found: set[str] = set()
        pending = list(packages)
        while pending:
            name = canonicalize_name(pending.pop())
            if name in self.versions and name not in found:
                found.add(name)
                pending += self.distributions.get(name, {}).get("needs", ())
        return found
