"""Turn a failure into the environments to try next, the likeliest first."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta
from functools import partial

from packaging.version import Version

from repromatrix.diagnosis import distributions
from repromatrix.diagnosis.catalogue import Fix
from repromatrix.diagnosis.histories import known_range
from repromatrix.diagnosis.missing_names import MissingName, installed_modules_in
from repromatrix.resolve.environment import name_of, parse
from repromatrix.runner.python_choice import nearest_first
from repromatrix.search.core.releases import has_wheel, release_day
from repromatrix.search.names.dotted import starts_with
from repromatrix.search.names.search import HasName, NameProbes, nearest_with_name
from repromatrix.search.revive import additions
from repromatrix.search.revive.candidate import Action, Candidate, Change, Scope
from repromatrix.search.revive.conda_builds import with_conda_builds
from repromatrix.search.revive.dating import dating_of
from repromatrix.search.revive.evidence import RepositoryEvidence, settled
from repromatrix.search.revive.installing import Installer
from repromatrix.search.revive.relaxing import relaxations, without_stand_in
from repromatrix.search.revive.suspects import fixes_for, leader_among
from repromatrix.search.revive.tried import Tried
from repromatrix.system.days import today

# Code is mostly older than its last commit, and now and then ahead of its dependencies' releases.
_DAYS_AWAY = (-365, -1095, -180, 365, -730, 180, 1095)
# A name is mostly removed within a year of the time when code stopped being written with it.
_DAYS_BEFORE_A_REMOVAL = (-180, -365, -730, -90, -1095)
_ANOTHER_TIME = timedelta(days=180)


def starts(evidence: RepositoryEvidence) -> Iterator[Candidate]:
    """Yield what is declared, then and now. Where nothing is, the imports stand in for it."""
    given = set(evidence.given.environment.names)
    added = [] if evidence.requires else additions.undeclared(evidence, given)
    for day in dating_of(evidence).first_days():
        yield Candidate(evidence, day).changed(*added)


def _other_days(evidence: RepositoryEvidence) -> list[date]:
    """Return the days around the code's own time, the likeliest first."""
    dating = dating_of(evidence)
    days = [evidence.day + timedelta(days=away) for away in _DAYS_AWAY]
    if (changed := evidence.program_changed) and (evidence.day - changed.date()).days > 60:
        days.insert(0, changed.date())
    if evidence.day - (best := dating.best_day) > _ANOTHER_TIME:
        earlier = [best + timedelta(days=away) for away in _DAYS_BEFORE_A_REMOVAL]
        is_first = best == dating.first_days()[0]
        days = [*earlier, *days] if is_first else [*days[:2], best, *earlier[:2], *days[2:]]
    # Pins tell the time better than a file's date does, which a download resets.
    pins = () if evidence.is_dated_by_git else evidence.repository.required.pins.items()
    released = (release_day(evidence.sources.index, name, x) for name, x in pins)
    if latest := max(filter(None, released), default=None):
        days.insert(0, settled(latest))
    return [day for day in days if day < today() and not dating.cannot_start(day)]


class Remedies:
    """The remedies for one failure."""

    def __init__(self, failed: Tried, installer: Installer, *, is_repeat: bool = False) -> None:
        self._failed = failed
        self._is_repeat = is_repeat
        self._installer = installer
        self._candidate = failed.candidate
        self._evidence = failed.candidate.evidence
        self._packages = failed.result.packages
        self._has_name = NameProbes(installer.space, installer.experiment).has_name
        # What the repository's own code wants, it wants at any date.
        self._scope = Scope.ALWAYS if failed.is_in_own_code else Scope.DATE

    def known(self) -> Iterator[Candidate]:
        """Yield the changes that the failure itself points to."""
        result, missing = self._failed.result, self._failed.missing
        if missing:
            yield from self._in_the_names_time(missing)
        yield from filter(None, map(self._fixed, fixes_for(self._failed)))
        if result.problem:
            failed, installer = self._failed, self._installer
            yield from relaxations(failed, result.problem, installer, is_repeat=self._is_repeat)
        elif result.skips and not additions.tests_run(result):
            for modules in additions.wanted_by_skipped(result, self._evidence):
                yield from additions.for_skipped(self._candidate, modules)
        else:
            if missing:
                yield from self._in_the_librarys_time()
                yield from self._with_name(missing)
            if not missing or missing.keyword:
                yield from self._for_other_errors()

    def blind(self) -> Iterator[Candidate]:
        """Yield other dates and Pythons, for a failure that points nowhere."""
        evidence, candidate = self._evidence, self._candidate
        if evidence.given_day is None:
            yield from map(candidate.on_day, _other_days(evidence))
        yield from map(candidate.on_another_python, self._installer.pythons(candidate)[:3])
        unpinned = self._change(Action.UNPIN, scope=Scope.ALWAYS)
        yield candidate.on_another_python().changed(unpinned)

    def _change(
        self, action: Action, subject: str = "", value: str = "", scope: Scope | None = None
    ) -> Change:
        return Change(action, subject, value, self._failed.because, scope or self._scope)

    def _fixed(self, fix: Fix) -> Candidate | None:
        """Apply a remedy of the catalogue, unless it holds already."""
        candidate, has = self._candidate, self._packages
        if not set(fix.drop) <= set(candidate.environment.names) - self._evidence.held:
            return None
        changes = [self._change(Action.DROP, name) for name in fix.drop]
        changes += [self._change(Action.ADD, name_of(x), str(parse(x).specifier)) for x in fix.add]
        for name, _, value in (text.partition("=") for text in fix.env):
            changes.append(self._change(Action.VARIABLE, name, value))
        if fix.python and not candidate.target.meets(fix.python):
            changes.append(self._change(Action.PYTHON, "", fix.python))
        moved: Candidate | None = candidate.changed(*changes)
        for text in fix.bounds:
            name, ranges = name_of(text), parse(text).specifier
            if moved and name in has and not ranges.contains(has[name], prereleases=True):
                moved = moved.bounded(self._change(Action.BOUND, name, str(ranges)))
        return None if moved == candidate else moved

    def _in_the_librarys_time(self) -> Iterator[Candidate]:
        """Move the date up to a failing library that is later, and so ahead of its dependencies."""
        has, index = self._packages, self._evidence.sources.index
        modules = installed_modules_in(self._failed.log)
        holders = filter(None, {distributions.holder_among(x, has) for x in modules})
        latest = max(filter(None, (release_day(index, x, has[x]) for x in holders)), default=None)
        if latest and latest > self._candidate.day and self._evidence.given_day is None:
            yield replace(self._candidate, day=settled(latest))

    def _in_the_names_time(self, missing: MissingName) -> Iterator[Candidate]:
        """Go to the day that has all the code's names, if that is far off and has this one."""
        if self._evidence.given_day or not self._failed.is_in_own_code:
            return
        dating, now = dating_of(self._evidence), self._candidate.day
        day = dating.best_day
        mended = {lack.name for lack in dating.mended(now, day)}
        if abs(day - now) > _ANOTHER_TIME and missing.dotted in mended:
            yield self._candidate.on_day(day)

    def _with_name(self, missing: MissingName) -> Iterator[Candidate]:
        homes = self._evidence.modules.homes(missing.top_level)
        is_at_top = self._evidence.modules.is_at_top(missing.top_level)
        if is_at_top:
            yield from self._on_path(homes)
        if missing.top_level in distributions.STANDARD_LIBRARY and not homes:
            yield from self._other_python(missing)
        elif holder := distributions.holder_among(missing.dotted, self._packages):
            yield from self._other_release(missing, holder)
        elif missing.name is None:
            from_conda = self._evidence.repository.required.from_conda
            if distributions.holder_among(missing.dotted, from_conda):
                yield from with_conda_builds(self._candidate, self._failed.because)
            yield from self._added(missing, may_guess=not homes)
        if not is_at_top:
            yield from self._on_path(homes)

    def _on_path(self, homes: list[str]) -> Iterator[Candidate]:
        given = self._candidate.variables.get("PYTHONPATH")
        paths = given.split(":") if given else []
        for home in [home for home in homes if home not in paths][:2]:
            value = ":".join([*paths, home])
            change = self._change(Action.VARIABLE, "PYTHONPATH", value, Scope.ALWAYS)
            yield self._candidate.changed(change)

    def _other_python(self, missing: MissingName) -> Iterator[Candidate]:
        now = self._candidate.target.minor
        for python in nearest_first(set(self._installer.pythons(self._candidate)) - {now}, now):
            if self._has_name(missing, python):
                found = Version(python)
                bound = f"<3.{found.minor + 1}" if found < Version(now) else f">={python}"
                yield self._candidate.changed(self._change(Action.PYTHON, "", bound))
                return

    def _other_release(self, missing: MissingName, holder: str) -> Iterator[Candidate]:
        package = leader_among(holder, self._packages)
        if not self._evidence.fixed.isdisjoint((package, holder)):
            return
        candidate = without_stand_in(self._candidate, package)
        known = self._evidence.sources.index.releases(package)
        # A package whose name was guessed is never built.
        is_guessed = any(x.wheels_only for x in candidate.of(Action.ADD, package))
        listed = (x for x in known.values() if not is_guessed or has_wheel(x, candidate.target))
        versions = [x.version for x in listed if x.ordinary]
        lacking = Version(self._packages[package])
        has_name: HasName = partial(self._has_name, missing, candidate.target.minor, package)
        # A history that explains the failure spares the installs, some of which cannot be made.
        history = known_range(missing) if missing.holder == package else None
        if history and lacking not in history:
            has_name = history.contains
        if not (having := nearest_with_name(versions, lacking, has_name, missing.removed_in)):
            return
        which, ranges = ("last", f"<={having}") if having < lacking else ("first", f">={having}")
        because = f"{package} {having} is the {which} that was found to have {missing}"
        bound = Change(Action.BOUND, package, ranges, because, self._scope)
        if moved := candidate.bounded(bound):
            yield moved
            # The other packages may have to go back to that release's time as well.
            if (released := known[having].date) and self._evidence.given_day is None:
                then = candidate.on_day(settled(released.date()))
                yield then.changed(bound, *moved.of(Action.REPIN, package))

    def _added(self, missing: MissingName, *, may_guess: bool) -> Iterator[Candidate]:
        """Add the module's distribution, and the known ones of the program's other imports."""
        evidence, candidate = self._evidence, self._candidate
        imported = sorted(evidence.imports.certain)
        # A namespace such as `google` is missing as a whole.
        module = next((x for x in imported if starts_with(x, str(missing))), str(missing))
        taken = {x.subject for x in candidate.changes if x.action in (Action.DROP, Action.EXCLUDE)}
        others = additions.undeclared(evidence, {*self._packages, *taken})
        known = additions.known(module, evidence, self._scope)
        if known and known.subject not in taken:
            yield candidate.changed(known, *others)
        if known or not may_guess:
            return
        for change in additions.guessed(module, candidate, self._scope):
            kept = tuple(x for x in candidate.changes if x.subject != change.subject)
            yield replace(candidate, changes=kept).changed(change, *others)

    def _for_other_errors(self) -> Iterator[Candidate]:
        candidate, error = self._candidate, self._failed.result.error
        if error is None:
            return
        if names := self._failed.packages_for_program:
            because = self._failed.because
            added = (
                Change(Action.ADD, x, "", because, Scope.ALWAYS, is_certain=True) for x in names
            )
            yield candidate.changed(*added)
        if error.type in ("SyntaxError", "IndentationError"):
            now = Version(candidate.target.minor)
            for minor in (now.minor + 1, now.minor + 3):
                yield candidate.changed(self._change(Action.PYTHON, "", f">=3.{minor}", Scope.DATE))
        # A package's build may leave out files that its checkout has.
        installed = re.findall(r"site-packages/(\w+)/", error.message)
        if any(map(self._evidence.modules.homes, installed)):
            yield from self._on_path([self._evidence.package_root])
