"""Find the variables that make one side behave as another does.

`candidates.py` says what is worth trying, `search.py` finds a cure among that, and `board.py` turns
switches into trials.
"""

from collections.abc import Iterator

from repromatrix.results import Result
from repromatrix.search.core.criteria import BySampling, Criterion, SameFailure
from repromatrix.search.core.experiment import Experiment
from repromatrix.search.core.space import SearchSpace
from repromatrix.search.core.trial import Trial
from repromatrix.search.switches.search import SwitchSearch

__all__ = ["SwitchSearch", "find_switches"]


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
