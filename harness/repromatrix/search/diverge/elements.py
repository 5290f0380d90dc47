"""Compare the elements of an array that was fetched from both sides."""

from base64 import b64decode
from dataclasses import dataclass

from repromatrix.guest.recorder.digests import PART
from repromatrix.search.diverge.recording import Whole
from repromatrix.search.diverge.summaries import ValueSummary, tolerance


@dataclass(frozen=True)
class Elements:
    """The element that differs most, and how many do, in the part that was fetched."""

    index: list[int]
    good: float
    bad: float
    differing: int
    compared: int
    is_rounding: bool


def first_unequal_part(good: Whole, bad: Whole) -> int:
    pairs = enumerate(zip(good.digests, bad.digests, strict=False))
    return next((at for at, (old, new) in pairs if old != new), 0)


def compare(
    wholes: tuple[Whole, Whole], summaries: tuple[ValueSummary, ValueSummary]
) -> Elements | None:
    import numpy as np  # most commands never need it

    shape = summaries[0].shape
    good, bad = (np.frombuffer(b64decode(each.base64), each.dtype) for each in wholes)
    if shape != summaries[1].shape or good.shape != bad.shape or not good.size:
        return None
    with np.errstate(all="ignore"):
        old, new = good.astype(float), bad.astype(float)
        differs = (good != bad) & ~(np.isnan(old) & np.isnan(new))
        apart = np.where(differs, np.nan_to_num(abs(old - new), nan=np.inf, posinf=np.inf), 0)
        # An element near zero is the sum of larger ones, and has their rounding.
        sizes = abs(old[np.isfinite(old) & (old != 0)])
        typical = np.sort(sizes)[sizes.size * 3 // 4] if sizes.size else 0
        allowed = tolerance(*summaries) * (abs(np.nan_to_num(old, posinf=0, neginf=0)) + typical)
    gross = differs & ((apart > allowed) | summaries[0].is_discrete)
    at = int(np.argmax(np.where(gross if gross.any() else differs, apart, -1)))
    per_element = 2 if "complex" in summaries[0].dtype else 1
    index = np.unravel_index(wholes[0].part * PART + at // per_element, shape)
    return Elements(
        [int(each) for each in index],
        good[at].item(),
        bad[at].item(),
        int(differs.reshape(-1, per_element).any(axis=1).sum()),
        good.size // per_element,
        not gross.any(),
    )
