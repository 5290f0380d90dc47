"""The probability of each boundary, with each rate of failure before it and after it.

One further hypothesis is that the rate is the same everywhere.
"""

import numpy as np
from numpy.typing import NDArray

from repromatrix.search.core.rates import Belief, Evidence, Tally

Floats = NDArray[np.float64]

# The rates that are considered, each with its weight. Never and always are the commonest.
_WEIGHTS = {0.0: 4, 0.02: 0.5, 0.05: 0.5, **{n / 10: 1 for n in range(1, 10)}, 0.95: 0.5, 1.0: 4}
# Not quite 0 and 1, so that one freak attempt rules nothing out for good.
_RATES = np.clip(list(_WEIGHTS), 0.001, 0.999)
_PRIOR_OF_NO_CHANGE = 0.2


def _pairs() -> tuple[NDArray[np.intp], NDArray[np.intp], Floats]:
    """Return each pair of a lower and a higher rate, with its prior."""
    low, high = np.triu_indices(len(_RATES), 1)
    weights = np.array(list(_WEIGHTS.values()))
    # A rise too slight to show within any budget would only keep the search from ending.
    prior = weights[low] * weights[high] * np.minimum(_RATES[high] - _RATES[low], 0.25)
    return low, high, prior / prior.sum()


_LOW, _HIGH, _PAIR_PRIOR = _pairs()
_RATE_PRIOR = np.array(list(_WEIGHTS.values())) / sum(_WEIGHTS.values())


class Posterior:
    """Boundary `k` lies between the usable positions `k` and `k + 1`."""

    def __init__(self, length: int, evidence: Evidence) -> None:
        skipped = set(evidence.skipped)
        self._usable = [at for at in range(length) if at not in skipped]
        tallies = [evidence.tallies.get(at, Tally()) for at in self._usable]
        counts = np.cumsum([(each.failed, each.passed) for each in tallies], axis=0)
        up_to = counts @ np.log([_RATES, 1 - _RATES])
        before, after = up_to[:-1], up_to[-1] - up_to[:-1]
        # A boundary that spans skipped positions has the prior of them all.
        spans = np.diff(self._usable) / (self._usable[-1] - self._usable[0])
        prior = (1 - _PRIOR_OF_NO_CHANGE) * np.outer(spans, _PAIR_PRIOR)
        changed = np.log(prior) + before[:, _LOW] + after[:, _HIGH]
        same = np.log(_PRIOR_OF_NO_CHANGE * _RATE_PRIOR) + up_to[-1]
        top = max(changed.max(), same.max())
        changed, same = np.exp(changed - top), np.exp(same - top)
        total = changed.sum() + same.sum()
        self._changed: Floats = changed / total
        self._same: Floats = same / total

    def belief(self) -> Belief:
        boundaries = self._changed.sum(axis=1)
        best = int(boundaries.argmax())
        sides = self._usable[best], self._usable[best + 1]
        return Belief(*sides, float(boundaries[best]), float(self._same.sum()))

    def most_telling(self, count: int) -> list[int]:
        """Return the positions whose outcomes are expected to say most about the boundary."""
        weights = np.maximum(self._changed.sum(axis=1), 1e-300)
        low, high = (self._changed @ _RATES[side] / weights for side in (_LOW, _HIGH))
        no_change = max(self._same.sum(), 1e-300)
        flat = self._same @ _RATES / no_change

        def expected(of_low: Floats, of_high: Floats, of_flat: float) -> Floats:
            """Average over the boundaries, for each position, a quantity of its side."""
            behind = np.concatenate([[0], np.cumsum(weights * of_high)])
            ahead = np.concatenate([np.cumsum((weights * of_low)[::-1])[::-1], [0]])
            return np.asarray(behind + ahead + no_change * of_flat)

        left = expected(_entropy(low), _entropy(high), float(_entropy(flat)))
        gains = _entropy(expected(low, high, flat)) - left
        ranked = np.argsort(-gains, kind="stable")[:count]
        worthy = [at for at in ranked if gains[at] >= 0.8 * gains[ranked[0]]] or [ranked[0]]
        return [self._usable[worthy[n % len(worthy)]] for n in range(count)]


def _entropy(rate: Floats) -> Floats:
    rate = np.clip(rate, 1e-9, 1 - 1e-9)
    return np.asarray(-rate * np.log(rate) - (1 - rate) * np.log(1 - rate))
