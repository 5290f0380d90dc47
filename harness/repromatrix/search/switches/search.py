"""Find a cure among many switches, by trying them in groups."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import tee

from repromatrix.results import Outcome, Result
from repromatrix.search.core.algorithms import Changes, Status, minimize
from repromatrix.search.core.criteria import BySampling, Criterion, SameFailure
from repromatrix.search.core.experiment import Experiment
from repromatrix.search.core.space import SearchSpace
from repromatrix.search.core.trial import Trial
from repromatrix.search.switches.board import Switch, Switchboard
from repromatrix.search.switches.candidates import Group, SwitchCandidates
from repromatrix.text import counted

MOST_ATTEMPTS, FEWEST_ATTEMPTS = 28, 10
_MOST_SECONDS = 600
_SLOWEST, _SPARE_SECONDS = 10, 60
_CONFIRMING_ROUNDS = 2


def find_switches(
    bad: Trial,
    sides: tuple[Result, Result],
    criterion: Criterion,
    space: SearchSpace,
    experiment: Experiment,
    *,
    good: Trial | None = None,
) -> Iterator[str]:
    """Yield each setting with which the bad side is confirmed to be good.

    Without `good`, nothing tells which defaults changed, so the search takes more attempts.
    """
    if not isinstance(criterion, SameFailure | BySampling):
        # A value is sought, and how the program ends says nothing of what can bring that back.
        sides = sides[0], sides[1].model_copy(update={"error": None})
    search = SwitchSearch(good, bad, sides, space, experiment)
    is_found = False
    for switch in search.candidates.of_axes():
        if search.confirms([switch], criterion):
            is_found = True
            yield " ".join(search.board.settings([switch]))
    if not is_found and (switches := search.find(criterion)):
        yield " ".join(search.board.settings(switches))


class _Spent(Exception):
    """The search has had its share of attempts."""


class SwitchSearch:
    """Its calls share one allowance. Stored attempts count, so that a rerun ends the same way."""

    def __init__(
        self,
        good: Trial | None,
        bad: Trial,
        sides: tuple[Result, Result],
        space: SearchSpace,
        experiment: Experiment,
    ) -> None:
        results = (*sides, *(done.result for _, done in experiment.evaluated()))
        longest = max(0 if x.outcome is Outcome.TIMEOUT else x.seconds or 0 for x in results)
        self.board = Switchboard(bad, space, _SLOWEST * longest + _SPARE_SECONDS)
        seconds = min(self.board.time_limit, max(1, *(side.seconds or 0 for side in sides)))
        self.candidates = SwitchCandidates(good, self.board, sides, experiment)
        self._experiment = experiment
        self._groups = self.candidates.groups()
        self._start = self._attempts()
        self._allowance = max(FEWEST_ATTEMPTS, min(MOST_ATTEMPTS, int(_MOST_SECONDS / seconds)))
        self._glances: dict[tuple[Switch, ...], Status] = {}
        # With a switch, the program is another one, and its flakiness says nothing of the search.
        experiment.expects_noise = True

    def find(self, criterion: Criterion, kept: Sequence[Switch] = ()) -> list[Switch]:
        """Return the fewest switches that are confirmed to cure it beside those kept, if any do."""
        self._glances.clear()
        self._groups, groups = tee(self._groups)
        unclear: deque[Group] = deque()
        with suppress(_Spent):
            for whole in _in_turn(groups, unclear):
                # Try no more of it than the attempts that are left could narrow to one.
                group = [x for x in whole if x not in kept][: 2 ** max(0, self._left() - 2)]
                if not group:
                    continue
                status = self._glance([*kept, *group], criterion)
                if status is Status.GOOD:
                    cure = self._narrow(group, criterion, kept)
                    if self.confirms([*kept, *cure], criterion):
                        return cure
                    unclear.append([x for x in group if x not in cure])
                elif status is not Status.BAD and group[1:]:
                    # Some switch broke the program or moved its result, and may hide the cure.
                    unclear += group[: len(group) // 2], group[len(group) // 2 :]
        return []

    def confirms(self, switches: Sequence[Switch], criterion: Criterion) -> bool:
        trial, experiment = self.board.trial_with(switches), self._experiment
        rounds = range(1 if criterion.takes_own_samples else _CONFIRMING_ROUNDS)
        return all(experiment.judge([trial], criterion, n) == [Status.GOOD] for n in rounds)

    def _narrow(self, group: Group, criterion: Criterion, kept: Sequence[Switch]) -> Group:
        """Shrink a group that cures it. Of two cures, the earlier is left."""
        named = {repr(each): each for each in group}

        def oracle(sets: Sequence[Changes]) -> list[Status]:
            found = (self._glance([*kept, *map(named.__getitem__, x)], criterion) for x in sets)
            return [Status.BAD if each is Status.GOOD else Status.GOOD for each in found]

        cure = [named[x] for x in minimize(list(named), oracle).culprits]
        # One noisy glance is enough to make a switch seem needed.
        for switch in cure:
            fewer = [x for x in cure if x != switch]
            if fewer and self.confirms([*kept, *fewer], criterion):
                cure = fewer
        return cure

    def _glance(self, switches: Sequence[Switch], criterion: Criterion) -> Status:
        if (key := tuple(switches)) not in self._glances:
            if self._left() <= 0:
                spent = counted(self._attempts() - self._start, "attempt")
                self._experiment.say(f"the search for a switch stops after {spent}")
                raise _Spent
            trial = self.board.trial_with(switches)
            self._glances[key] = criterion.glance(trial, self._experiment.run([trial])[0])
        return self._glances[key]

    def _left(self) -> int:
        """Return how many attempts may yet be made, keeping one for the confirmation."""
        return self._allowance - 1 - (self._attempts() - self._start)

    def _attempts(self) -> int:
        return sum(len(done.samples) for _, done in self._experiment.evaluated())


def _in_turn(groups: Iterator[Group], unclear: deque[Group]) -> Iterator[Group]:
    """Follow each new group with two unclear ones, so that no crash takes all the attempts."""
    for group in groups:
        yield group
        for _ in range(min(2, len(unclear))):
            yield unclear.popleft()
    while unclear:
        yield unclear.popleft()
