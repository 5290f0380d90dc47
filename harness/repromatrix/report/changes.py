"""Find what differs between one cell's results in two runs."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from pydantic import Field

from repromatrix.report.coordinates import gpu_model
from repromatrix.report.numbers import moved_numbers
from repromatrix.results import Failure, Outcome, Record, ReproCell, Result

Differences = dict[str, tuple[str | None, str | None]]
"""The old and the new value by name. A value is None where that side lacks the name."""

_LOCKED = re.compile(r"^([\w.-]+)(?:===?\S+| @ (\S+))((?:[ \\\n]+--hash=\S+)*)", re.MULTILINE)


@dataclass(frozen=True)
class CellChange:
    """One cell's results in two runs. At most one of them is None."""

    old: Result | None
    new: Result | None
    old_lock: str | None
    new_lock: str | None

    @property
    def subject(self) -> Result:
        subject = self.new or self.old
        assert subject is not None
        return subject

    @property
    def packages(self) -> Differences:
        """Each package, Python or GPU driver that changed, if both results list their packages."""
        if not (self.old and self.new and self.old.packages and self.new.packages):
            return {}
        # A tool that only one side has says no more than that a package was built there.
        old, new = _build_tools(self.old), _build_tools(self.new)
        tools = {name: pair for name, pair in _differences(old, new).items() if all(pair)}
        old, new = _versions(self.old), _versions(self.new)
        for name, (was, now) in _replaced(self.old_lock or "", self.new_lock or "").items():
            if name in old and old[name] == new.get(name):
                old[name], new[name] = _with_files(old[name], was), _with_files(new[name], now)
        return _differences(old, new) | tools

    @cached_property
    def tests(self) -> Differences:
        """Each test whose outcome changed, if the old result had tests and the new was run."""
        if not (self.old and self.new and self.old.tests and self.new.outcome.ran):
            return {}
        return _differences(_test_outcomes(self.old), _test_outcomes(self.new))

    @property
    def numbers(self) -> dict[str, tuple[float, float]]:
        return moved_numbers(self.old, self.new) if self.old and self.new else {}

    @property
    def could_regress(self) -> bool:
        old = self.old
        return old is not None and (old.outcome is Outcome.PASS or "passed" in old.tests.values())

    @property
    def departs(self) -> bool:
        return any(each and each.departures for each in (self.old, self.new))


def _test_outcomes(result: Result) -> dict[str, str]:
    return result.tests | {test: "flaky" for test in result.flaky_tests if test in result.tests}


_Files = tuple[str, list[str]]
"""A locked package's address, which is empty if it is from the index, and its hashes."""


def _replaced(old_lock: str, new_lock: str) -> dict[str, tuple[_Files, _Files]]:
    """Return the packages that the two locks take from different files."""
    old, new = (
        {name: (url, re.findall(r":(\w+)", hashes)) for name, url, hashes in _LOCKED.findall(lock)}
        for lock in (old_lock, new_lock)
    )

    def differ(was: _Files, now: _Files) -> bool:
        # A release may gain wheels, and the same file may move to another address.
        return set(was[1]).isdisjoint(now[1]) if was[1] and now[1] else was[0] != now[0]

    return {x: (old[x], new[x]) for x in old if x in new and differ(old[x], new[x])}


def _with_files(version: str, files: _Files) -> str:
    url, hashes = files
    digest = f" (sha256 {hashes[0][:8]})" if hashes else ""
    return f"{version} from {url or 'the index'}{digest}"


def _differences(old: dict[str, str], new: dict[str, str]) -> Differences:
    pairs = {name: (old.get(name), new.get(name)) for name in sorted(old | new)}
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}


def _versions(result: Result) -> dict[str, str]:
    beside = {"python": result.python, "GPU driver": result.hardware and result.hardware.driver}
    return result.packages | result.conda_packages | {k: v for k, v in beside.items() if v}


def _build_tools(result: Result) -> dict[str, str]:
    return {f"build:{k}": x for tools in result.build_tools.values() for k, x in tools.items()}


class OldAndNew(Record):
    old: str | None
    """The value in the earlier run, or null if it had none."""
    new: str | None
    """The value in the later run, or null if it has none."""


class ComparedResult(Record):
    outcome: Outcome
    """The job's outcome in that run."""
    reason: str
    """Why it had that outcome."""
    error: Failure | None
    """The failure, if there was one."""
    control: bool
    """Whether a repro whose known failure needs a GPU ran on the CPU."""
    departures: list[str] | None = Field(default=None, exclude_if=lambda found: found is None)
    """How what ran differs from what was asked for. It is absent if neither side has any."""


class ComparedCell(ReproCell):
    gpu: str | None
    """The GPU's model, if the job had one."""
    old: ComparedResult | None
    """The earlier result, or null if that run lacks the job."""
    new: ComparedResult | None
    """The later result, or null if that run lacks the job."""
    tests: dict[str, OldAndNew]
    """The tests whose outcome changed, by id."""
    numbers: dict[str, OldAndNew]
    """The numbers that moved, as text so that NaN survives JSON."""
    packages: dict[str, OldAndNew]
    """The packages whose version changed. One that kept it and has other files says where from."""

    @classmethod
    def of(cls, change: CellChange) -> Self:
        def side(result: Result | None) -> ComparedResult | None:
            absent = {} if change.departs else {"departures": None}
            return ComparedResult.model_validate(dict(result) | absent) if result else None

        def both(pairs: Differences) -> dict[str, OldAndNew]:
            return {name: OldAndNew(old=old, new=new) for name, (old, new) in pairs.items()}

        return cls(
            repro=change.subject.repro,
            cell=change.subject.cell,
            gpu=gpu_model(change.subject) or None,
            old=side(change.old),
            new=side(change.new),
            tests=both(change.tests),
            numbers=both({k: (repr(old), repr(new)) for k, (old, new) in change.numbers.items()}),
            packages=both(change.packages),
        )
