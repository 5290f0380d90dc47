"""Turn a failure into the environments to try next, the likeliest first."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial

from packaging.version import Version

from repromatrix.diagnosis import distributions
from repromatrix.diagnosis.catalogue import Fix, built_in_entries
from repromatrix.diagnosis.missing_names import MissingName, installed_modules_in
from repromatrix.frameworks import leader_of
from repromatrix.resolve.environment import name_of, parse
from repromatrix.resolve.sources import Sources
from repromatrix.runner.plan import SETTLING_TIME
from repromatrix.search.core.releases import has_wheel
from repromatrix.search.names.guesses import guess
from repromatrix.search.names.search import nearest_with_name
from repromatrix.search.revive.candidate import Action, Candidate, Change, Scope, environment_of
from repromatrix.search.revive.evidence import Evidence, today, usable_addresses
from repromatrix.search.revive.installing import Installer
from repromatrix.search.revive.relaxing import Relaxations
from repromatrix.search.revive.skipped import tests_run, wanted_modules
from repromatrix.search.revive.tried import Tried

Probe = Callable[[MissingName, str, str | None, Version | None], bool | None]
"""Tells whether a name is there: on a Python, or in a package's release near that Python."""

# Code is mostly older than its last commit, and now and then ahead of its dependencies' releases.
_DAYS_AWAY = (-365, -1095, -180, 365, -730, 180, 1095)
_NO_COMMAND = re.compile(r"([\w.-]+): (?:command )?not found")


class Remedies:
    def __init__(
        self, evidence: Evidence, sources: Sources, installer: Installer, probe: Probe
    ) -> None:
        self._evidence = evidence
        self._sources = sources
        self._installer = installer
        self._probe = probe
        self.relaxations = Relaxations(evidence, sources.index, installer)

    def starts(self) -> Iterator[Candidate]:
        """Yield what is declared, then and now. Where nothing is, the imports stand in for it."""
        evidence = self._evidence
        added = [] if evidence.requires else self._undeclared(set(evidence.given.environment.names))
        for day in [evidence.given_day] if evidence.given_day else [evidence.day, today()]:
            yield Candidate(day).changed(*added)

    def known(self, failed: Tried) -> Iterator[Candidate]:
        """Yield the changes that the failure itself points to."""
        fixes = {entry.id: entry.fixes for entry in built_in_entries()}
        for finding in (x for x in failed.result.diagnosis if not x.harmless):
            yield from filter(None, (self._fixed(failed, x) for x in fixes.get(finding.id, ())))
        if problem := failed.result.problem:
            yield from self.relaxations.of(failed.prepared, problem)
        elif failed.result.skips and not tests_run(failed.result):
            for modules in wanted_modules(failed.result, self._evidence):
                yield from self.for_skipped(failed.candidate, modules)
        elif missing := failed.missing:
            yield from self._in_the_librarys_time(failed)
            yield from self._with_name(failed, missing)
            if missing.keyword:
                yield from self._for_other_errors(failed)
        else:
            yield from self._for_other_errors(failed)

    def for_skipped(self, candidate: Candidate, modules: Sequence[str]) -> Iterator[Candidate]:
        """Yield the candidate with the modules that tests were skipped for, if any can be had."""
        changes = [
            replace(change, because=f"tests are skipped without {module.partition('.')[0]}")
            for module in modules
            if (
                change := self._known_distribution(module, Scope.ALWAYS)
                or next(self._guesses(module, candidate, Scope.ALWAYS), None)
            )
        ]
        if changes:
            yield candidate.changed(*changes)

    def blind(self, failed: Tried) -> Iterator[Candidate]:
        """Yield other dates and Pythons, for a failure that points nowhere."""
        evidence, candidate = self._evidence, failed.candidate
        if evidence.given_day is None:
            days = [evidence.day + timedelta(days=away) for away in _DAYS_AWAY]
            if evidence.program_day and (evidence.day - evidence.program_day).days > 60:
                days.insert(0, evidence.program_day)
            yield from (candidate.on_day(day) for day in days if day < today())
        for python in self._installer.pythons.of(candidate)[:3]:
            yield replace(candidate.on_another_python(), python=python)
        unpinned = Change(Action.UNPIN, because=failed.because, scope=Scope.ALWAYS)
        yield candidate.on_another_python().changed(unpinned)

    def _scope(self, failed: Tried) -> Scope:
        """What the repository's own code wants, it wants at any date."""
        return Scope.ALWAYS if failed.is_in_own_code(self._evidence) else Scope.DATE

    def _fixed(self, failed: Tried, fix: Fix) -> Candidate | None:
        """Apply a remedy of the catalogue, unless it holds already."""
        candidate, because, has = failed.candidate, failed.because, failed.result.packages
        scope, required = self._scope(failed), environment_of(self._evidence, candidate).names
        if not set(fix.drop) <= set(required) - self._evidence.held:
            return None
        changes = [Change(Action.DROP, name, "", because, scope) for name in fix.drop]
        changes += [
            Change(Action.ADD, name_of(x), str(parse(x).specifier), because, scope) for x in fix.add
        ]
        for name, _, value in (text.partition("=") for text in fix.env):
            changes.append(Change(Action.VARIABLE, name, value, because, scope))
        if fix.python and not candidate.target.meets(fix.python):
            changes.append(Change(Action.PYTHON, "", fix.python, because, scope))
        moved: Candidate | None = candidate.changed(*changes)
        for text in fix.bounds:
            name, ranges = name_of(text), parse(text).specifier
            if moved and name in has and not ranges.contains(has[name], prereleases=True):
                moved = self._installer.moved(moved, name, str(ranges), because, scope)
        return None if moved == candidate else moved

    def _in_the_librarys_time(self, failed: Tried) -> Iterator[Candidate]:
        """Move the date up to a failing library that is later, and so ahead of its dependencies."""
        has, candidate = failed.result.packages, failed.candidate
        holders = {distributions.holder_among(x, has) for x in installed_modules_in(failed.log)}
        listed = (self._sources.index.releases(x).get(Version(has[x])) for x in holders if x)
        latest = max((x.date.date() for x in listed if x and x.date), default=candidate.day)
        if latest > candidate.day and self._evidence.given_day is None:
            yield replace(candidate, day=min(latest + SETTLING_TIME, today()))

    def _with_name(self, failed: Tried, missing: MissingName) -> Iterator[Candidate]:
        homes = self._evidence.modules.homes(missing.top_level)
        holder = distributions.holder_among(missing.dotted, failed.result.packages)
        is_at_top = self._evidence.modules.is_at_top(missing.top_level)
        if is_at_top:
            yield from self._on_path(failed, homes)
        if missing.top_level in distributions.STANDARD_LIBRARY and not homes:
            yield from self._other_python(failed, missing)
        elif holder:
            yield from self._other_release(failed, missing, holder)
        elif missing.name is None:
            yield from self._added(failed, missing, may_guess=not homes)
        if not is_at_top:
            yield from self._on_path(failed, homes)

    def _on_path(self, failed: Tried, homes: list[str]) -> Iterator[Candidate]:
        given = failed.candidate.of(Action.VARIABLE, "PYTHONPATH")
        paths = given[0].value.split(":") if given else []
        for home in [home for home in homes if home not in paths][:2]:
            value = ":".join([*paths, home])
            change = Change(Action.VARIABLE, "PYTHONPATH", value, failed.because, Scope.ALWAYS)
            yield failed.candidate.changed(change)

    def _other_python(self, failed: Tried, missing: MissingName) -> Iterator[Candidate]:
        candidate = failed.candidate
        now = Version(candidate.target.minor)
        others = set(map(Version, self._installer.pythons.of(candidate))) - {now}
        for python in sorted(others, key=lambda x: (x > now, abs(x.minor - now.minor))):
            if self._probe(missing, str(python), None, None):
                bound = f"<{python.major}.{python.minor + 1}" if python < now else f">={python}"
                scope = self._scope(failed)
                yield candidate.changed(Change(Action.PYTHON, "", bound, failed.because, scope))
                return

    def _other_release(
        self, failed: Tried, missing: MissingName, holder: str
    ) -> Iterator[Candidate]:
        # A companion cannot move alone.
        package = leader_of(holder) if leader_of(holder) in failed.result.packages else holder
        candidate, known = failed.candidate, self._sources.index.releases(package)
        if not self._evidence.fixed.isdisjoint((package, holder)):
            return
        # A package whose name was guessed is never built.
        is_guessed = any(x.wheels_only for x in candidate.of(Action.ADD, package))
        listed = (x for x in known.values() if not is_guessed or has_wheel(x, candidate.target))
        found = nearest_with_name(
            [each for each in listed if each.ordinary],
            Version(failed.result.packages[package]),
            partial(self._probe, missing, candidate.target.minor, package),
            missing.removed_in,
        )
        if found is None:
            return
        having, lacking = found
        bound = f"<={having}" if having < lacking else f">={having}"
        which = "last" if having < lacking else "first"
        because = f"{package} {having} is the {which} that was found to have {missing}"
        scope = self._scope(failed)
        if moved := self._installer.moved(candidate, package, bound, because, scope):
            yield moved
            # The other packages may have to go back to that release's time as well.
            if (released := known[having].date) and self._evidence.given_day is None:
                day = min(released.date() + SETTLING_TIME, today())
                then = self._installer.moved(
                    replace(candidate.on_day(day), python=candidate.python),
                    *(package, bound, because, scope),
                )
                yield from [replace(then, python=None)] if then else []

    def _added(
        self, failed: Tried, missing: MissingName, *, may_guess: bool
    ) -> Iterator[Candidate]:
        """Add the module's distribution, and the known ones of the program's other imports."""
        evidence, candidate, scope = self._evidence, failed.candidate, self._scope(failed)
        imported = sorted(evidence.imports.certain)
        # A namespace such as `google` is missing as a whole.
        module = next((x for x in imported if f"{x}.".startswith(f"{missing}.")), str(missing))
        taken = {x.subject for x in candidate.changes if x.action in (Action.DROP, Action.EXCLUDE)}
        others = self._undeclared({*failed.result.packages, *taken})
        known = self._known_distribution(module, scope)
        if known and known.subject not in taken:
            yield candidate.changed(known, *others)
        if known or not may_guess:
            return
        for change in self._guesses(module, candidate, scope):
            kept = tuple(x for x in candidate.changes if x.subject != change.subject)
            yield replace(candidate, changes=kept).changed(change, *others)

    def _guesses(self, module: str, candidate: Candidate, scope: Scope) -> Iterator[Change]:
        evidence = self._evidence
        # Nothing tells which modules a package that cannot be had would have held.
        dropped = {x.subject for x in candidate.of(Action.DROP)}
        given = set(evidence.given.environment.names)
        lost = (evidence.left_out.keys() | (evidence.private & dropped)) - given
        if lost or self._is_private(module):
            return
        day = evidence.day if scope is Scope.ALWAYS else candidate.day
        for name, version in guess(module, day, candidate.target, self._sources):
            how = f"its wheel of {version} holds that module"
            yield replace(self._addition(module, name, "", how, scope), wheels_only=True)

    def _is_private(self, module: str) -> bool:
        names = (*distributions.curated(module), *distributions.spellings(module))
        return not self._evidence.not_from_index.isdisjoint(names)

    def _undeclared(self, present: set[str]) -> list[Change]:
        """Return an addition for each known import of the program that these packages lack."""
        return [
            change
            for module in sorted(self._evidence.imports.certain)
            if not distributions.holder_among(module, present)
            and not self._evidence.modules.homes(module.partition(".")[0])
            and (change := self._known_distribution(module, Scope.ALWAYS))
        ]

    def _known_distribution(self, module: str, scope: Scope) -> Change | None:
        repository = self._evidence.repository
        optional = {name_of(text): text for text in repository.optional}
        if name := distributions.holder_among(module, optional.keys() | repository.locked.keys()):
            listed = parse(optional.get(name, name))
            if listed.url and usable_addresses([str(listed)], self._sources)[0]:
                return self._addition(module, name, f" @ {listed.url}", None, scope)
            if not listed.url and name not in self._evidence.private:
                return self._addition(module, name, str(listed.specifier), None, scope)
        for name in () if self._is_private(module) else distributions.curated(module)[:1]:
            return self._addition(module, name, "", "the built-in map says so", scope)
        return None

    def _addition(
        self, module: str, name: str, ranges: str, how: str | None, scope: Scope
    ) -> Change:
        top_level, is_own = module.partition(".")[0], scope is Scope.ALWAYS
        where = "nothing declares it" if how else "it is declared only as optional"
        because = f"{'the program' if is_own else 'a library'} imports {top_level}, and {where}"
        guess = how and f"{name} for `import {top_level}`: {how}"
        return Change(Action.ADD, name, ranges, because, scope, is_own, guess)

    def _for_other_errors(self, failed: Tried) -> Iterator[Candidate]:
        evidence, candidate, error = self._evidence, failed.candidate, failed.result.error
        if error is None:
            return
        absent = _NO_COMMAND.findall(error.message)
        if error.type == "CommandNotFound":
            absent = [*failed.prepared.job.program().command[:1]]
        if absent:
            names = distributions.for_command(absent[0])
            added = (Change(Action.ADD, x, "", failed.because, Scope.ALWAYS, True) for x in names)
            yield from [candidate.changed(*added)] if names else []
        if error.type in ("SyntaxError", "IndentationError"):
            now = Version(candidate.target.minor)
            for minor in (now.minor + 1, now.minor + 3):
                newer = Change(Action.PYTHON, "", f">=3.{minor}", failed.because, Scope.DATE)
                yield candidate.changed(newer)
        # A package's build may leave out files that its checkout has.
        installed = re.findall(r"site-packages/(\w+)/", error.message)
        if any(map(evidence.modules.homes, installed)):
            yield from self._on_path(failed, [evidence.package_root])
