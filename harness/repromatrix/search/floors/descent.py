"""Go down one package's releases, from one that passes to the oldest that does."""

from collections.abc import Sequence
from dataclasses import dataclass

from packaging.version import Version

from repromatrix.search.core.algorithms import COARSE, Oracle, Status, find_boundary
from repromatrix.search.core.answer import Disagreement
from repromatrix.search.floors.environments import Environments, Pins, Probe, Setting


@dataclass(frozen=True)
class Descent:
    floor: Version
    passed: Probe
    failing: tuple[Version, Probe] | None
    """The newest release below the floor that runs and fails."""
    unrunnable: dict[Version, str]
    """Why each release that was tried could not be installed or run."""


def descend(
    environments: Environments,
    name: str,
    releases: Sequence[Version],
    top: Probe,
    *,
    first: Version | None,
    held: Pins,
) -> Descent:
    """Search releases, newest first, of which the first passed in `top`. Try `first` first.

    Each release is tried with the other packages of its own day. But there another package may be
    too old, so a release counts as failing only if it also fails where the one above it passed.
    """
    passed, unrunnable, bottom = {0: top}, {}, len(releases)
    start = releases.index(first) if first else 0
    good = 0
    like: Setting | None = None
    tried: dict[int, Probe] = {}

    def oracle(positions: Sequence[int]) -> list[Status]:
        found = environments.probe([{**held, name: releases[at]} for at in positions], like)
        for at, probe in zip(positions, found, strict=True):
            tried[at] = probe
            if probe.passed:
                passed[at] = probe
            elif probe.status is Status.SKIP:
                unrunnable[releases[at]] = probe.result.reason
        return [probe.status for probe in found]

    while True:
        good, bad = _boundary(good, start, bottom, oracle, environments.trials.parallel)
        if bad == bottom:
            return Descent(releases[good], passed[good], None, unrunnable)
        failed = tried[bad]
        like = None if like else passed[good].setting
        if oracle([bad]) != [Status.GOOD]:
            # Its failure beside the same packages as the floor's is the one that says most.
            failed = tried[bad] if like and tried[bad].status is Status.BAD else failed
            _confirm(failed, environments)
            return Descent(releases[good], passed[good], (releases[bad], failed), unrunnable)
        good = bad


def _boundary(good: int, start: int, bottom: int, oracle: Oracle, width: int) -> tuple[int, int]:
    """Return the last position that passes, and the next that fails or else `bottom`."""
    statuses = {good: Status.GOOD}
    if start > good:
        (statuses[start],) = oracle([start])
    stride = 1
    # Most floors are near the declared one, so the strides start short.
    while Status.BAD not in statuses.values() and max(statuses) < bottom - 1:
        at = min(max(statuses) + stride, bottom - 1)
        (statuses[at],) = oracle([at])
        stride *= 2
    found = find_boundary(statuses | {bottom: Status.BAD}, oracle, width, COARSE)
    return found.last_good, found.signature_from


def _confirm(failed: Probe, environments: Environments) -> None:
    (again,) = environments.trials.run([failed.trial], round_=1)
    if Probe(failed.trial, failed.setting, again.result).passed:
        raise Disagreement(
            f"The command is flaky: with {failed.trial.label} it failed, and then passed. "
            "Leave out the tests that fail by chance."
        )
