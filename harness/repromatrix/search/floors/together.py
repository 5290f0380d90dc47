"""Check that releases which pass alone also pass at once, and raise those that do not."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from packaging.version import Version

from repromatrix.search.core.algorithms import Changes, Status, find_boundary, minimize
from repromatrix.search.core.criteria import SameFailure
from repromatrix.search.floors.environments import Environments, Pins, Probe
from repromatrix.text import one_line, sentence


@dataclass(frozen=True)
class Clash:
    pins: Pins
    """Releases that do not pass together, and do if any one is left out."""
    probe: Probe

    def __str__(self) -> str:
        names = " and ".join(f"{name} {version}" for name, version in self.pins.items())
        verbs = {Status.BAD: "fail", Status.SKIP: "cannot be installed", Status.OTHER: "lose tests"}
        why = one_line(self.probe.result.reason or self.probe.lost[0], 200)
        return sentence(f"{names} {verbs[self.probe.status]} together: {why}")


def at_once(environments: Environments, pins: Pins) -> Probe:
    assert environments.start
    return next(environments.attempt([(pins, None, environments.start.setting)]))


def find_clash(environments: Environments, pins: Pins) -> Clash | None:
    """Return the fewest of some releases that do as badly as all, or None if all pass."""
    if len(pins) < 2 or (whole := at_once(environments, pins)).passed:
        return None

    def oracle(sets: Sequence[Changes]) -> list[Status]:
        found = (at_once(environments, {name: pins[name] for name in each}) for each in sets)
        return [Status.BAD if each.status is whole.status else Status.GOOD for each in found]

    fewest = {name: pins[name] for name in minimize(list(pins), oracle).culprits}
    probe = at_once(environments, fewest)
    environments.experiment.confirm([probe.trial], SameFailure(), times=1)
    return Clash(fewest, probe)


def raised_out_of(
    clash: Clash, environments: Environments, passing: Mapping[str, Sequence[Version]]
) -> Pins:
    """Return the oldest release of one package that ends a clash, or nothing if none does."""
    if clash.probe.is_beyond_host:
        return {}
    for name in reversed(list(clash.pins)):
        newer = [x for x in passing[name] if x > clash.pins[name]]

        def oracle(at: Sequence[int], name: str = name) -> list[Status]:
            found = (at_once(environments, {**clash.pins, name: passing[name][x]}) for x in at)
            return [Status.GOOD if each.passed else Status.BAD for each in found]

        last = find_boundary({-1: Status.GOOD, len(newer): Status.BAD}, oracle).last_good
        if last >= 0:
            return {name: newer[last]}
    return {}
