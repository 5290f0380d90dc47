"""The way forward from a cause: whose code raised, and the upgrades that cure the failure."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import islice

from packaging.version import Version

from repromatrix.diagnosis.distributions import holder_among
from repromatrix.diagnosis.origin import Origin
from repromatrix.diagnosis.signature import failed_build_of
from repromatrix.errors import UnavailableError
from repromatrix.frameworks import leader_of
from repromatrix.resolve.environment import name_of
from repromatrix.results import Culprit, Result, Upgrade
from repromatrix.search.blame.answer import RootCause
from repromatrix.search.blame.between import dependents, package_with, trace
from repromatrix.search.blame.mixes import Mixes
from repromatrix.search.blame.upgrades import Upgrades
from repromatrix.search.core.answer import Disagreement
from repromatrix.search.core.experiment import Experiment
from repromatrix.search.core.space import SearchSpace
from repromatrix.study.axes import PYTHON, as_version, kind_of
from repromatrix.study.cells import Cell
from repromatrix.text import shell_command

_MOST_LIBRARIES = 4
_MOST_REQUIREMENTS = 8


@dataclass
class WayForward:
    """What gets a user past a failure. It is filled as the search goes, so a stop keeps it."""

    raised_in: str | None = None
    upgrades: list[Upgrade] = field(default_factory=list)
    port: str | None = None
    still_fails: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def sentence(self) -> str:
        named = " or ".join(f"{each.package} to {each.version}" for each in self.upgrades)
        return f"Upgrading {named} cures it." if named else ""

    def find(self, cause: RootCause, space: SearchSpace, experiment: Experiment) -> None:
        """Name the library that raised. If the failure is steady, look for upgrades too."""
        experiment.so_far = lambda: "Not every upgrade that might cure it was tried."
        with experiment.checking():
            try:
                origin, libraries = self._trace(cause, space, experiment)
                if cause.diff and cause.criterion and space.can_install:
                    upgrades = Upgrades(Mixes(cause.diff, space, experiment), cause.criterion)
                    self._search(upgrades, cause.culprits, origin, libraries)
            except (Disagreement, UnavailableError) as why:
                self.notes.append(f"not every upgrade was tried. {why}")

    def _trace(
        self, cause: RootCause, space: SearchSpace, experiment: Experiment
    ) -> tuple[Origin, list[str]]:
        """Return the failure's origin, and the packages on its traceback, the innermost first."""
        error = cause.error or cause.test_error
        if not (error and (traced := trace(error, space, experiment))):
            return Origin(), []
        origin, result = traced
        holder = cache(lambda module: package_with(module, result, space.sources))
        self.raised_in = holder(origin.module) if origin.module else None
        # One frame of each library is enough, since finding its package may take a while.
        modules: dict[str, str] = {}
        for module in origin.passed_through:
            modules.setdefault(module.partition(".")[0], module)
        return origin, list(filter(None, map(holder, modules.values())))

    def _search(
        self, upgrades: Upgrades, blamed: Sequence[Culprit], origin: Origin, libraries: list[str]
    ) -> None:
        mixes, bad = upgrades.mixes, upgrades.mixes.diff.bad
        culprits = [each for each in blamed if not each.build_tool]
        remover = _remover(origin, culprits, mixes.diff.good)
        to_port_over = None if self.raised_in else remover
        for culprit in culprits:
            # A name that comes back stays, so the newest release tells. The cure for age is known.
            likely = (culprit.last_good, culprit.first_bad) if _is_too_old(culprit) else ()
            self._try(upgrades, culprit.package, likely, only_ends=culprit is remover)
            latest = upgrades.latest_failing(culprit.package)
            is_cured = any(each.package == culprit.package for each in self.upgrades)
            if latest and latest != culprit.first_bad and not is_cured:
                self.still_fails[culprit.package] = latest
        if any(map(_is_too_old, culprits)):
            return
        names, of_culprits = {leader_of(each.package) for each in culprits}, len(self.upgrades)
        if build := failed_build_of(bad):
            libraries = [build[0]]
        on_the_way = [x for x in dict.fromkeys(map(leader_of, libraries)) if x not in names]
        for name in on_the_way[:_MOST_LIBRARIES]:
            self._try(upgrades, name)
        # A library that holds the mended one back takes it along, as fastapi does starlette.
        holding_back = sorted(upgrades.in_the_way - {*names, *on_the_way})[:_MOST_LIBRARIES]
        if not self.upgrades:
            for name in holding_back:
                self._try(upgrades, name)
        if not (self.upgrades[of_culprits:] or to_port_over):
            # A library that got a wrong value from the culprit has returned, and left no frame.
            others = {leader_of(name) for name in bad.packages} - {*names, *on_the_way}
            others -= set(holding_back)
            others = {name for name in others if upgrades.later_releases(name)}
            installed = sorted(names & bad.packages.keys())
            needing = (name for each in installed for name in dependents(each, others, mixes))
            for name in dict.fromkeys(islice(needing, _MOST_LIBRARIES)):
                self._try(upgrades, name)
        if to_port_over and not self.upgrades:
            self.port = _port_command(to_port_over, mixes)

    def _try(
        self,
        upgrades: Upgrades,
        package: str,
        likely: Sequence[str | None] = (),
        *,
        only_ends: bool = False,
    ) -> None:
        try:
            found = upgrades.first_cure(package, list(filter(None, likely)), only_ends=only_ends)
        except Disagreement as why:
            self.notes.append(f"no later {package} is offered. {why}")
            return
        if found:
            self.upgrades.append(found[0])
            self.notes += found[1]


def _remover(origin: Origin, culprits: Sequence[Culprit], good: Result) -> Culprit | None:
    """Return the culprit whose later release lacks a name that was asked for, if there is one."""
    if not origin.lacks_a_name:
        return None
    holder = holder_among(origin.lacking, good.packages) if origin.lacking else None
    for culprit in culprits:
        ends = _ends(culprit)
        if ends and ends[0] < ends[1] and leader_of(holder or culprit.package) == culprit.package:
            return culprit
    return None


def _ends(culprit: Culprit) -> tuple[Version, Version] | None:
    """Return the last good and the first bad release, if the culprit has releases."""
    good, bad = as_version(culprit.last_good or ""), as_version(culprit.first_bad or "")
    return (good, bad) if good and bad and kind_of(culprit.package).changes_lock else None


def _is_too_old(culprit: Culprit) -> bool:
    ends = _ends(culprit)
    return bool(ends and ends[0] > ends[1])


def _port_command(culprit: Culprit, mixes: Mixes) -> str:
    """Return the command that ports the program from the last good release to the failing one."""
    repro, bad, name = mixes.space.repro, mixes.diff.bad, culprit.package
    python, target = bad.cell[PYTHON], mixes.diff.bad_version(name) or culprit.first_bad
    start = [f"{name}=={culprit.last_good}"]
    if name == PYTHON:
        python, target, start = str(culprit.last_good), python, []
    held = (f"{axis}=={x}" for axis, x in Cell(mixes.space.cells[0]).packages.items())
    own = {name_of(text): text for text in (*repro.environment.requires, *held)}
    others = [text for package, text in own.items() if leader_of(package) != leader_of(name)]
    # A long list came from a file, which `port` finds for itself.
    start += others if len(others) <= _MOST_REQUIREMENTS else []
    folder = os.path.relpath(repro.working_folder)
    words = ["repromatrix", "port", *([] if folder == "." else [folder]), "--python", python]
    words += [word for text in start for word in ("--with", text)]
    program = mixes.space.jobs[0].at(Cell(bad.cell)).program()
    command = list(program.command)
    if repro.script:
        starter = "ipython" if repro.script.suffix == ".ipynb" else "python"
        command = [starter, os.path.relpath(repro.script.resolve(), repro.working_folder)]
    return shell_command([*words, "--to", f"{name}={target}", "--", *command, *program.args])
