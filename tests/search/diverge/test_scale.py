"""Neither the program's memory nor the record grows with the steps, or with an array's size."""

import numpy as np
import pytest

from repromatrix.guest.recorder.digests import PART, numbers_of

MEGABYTE = 1 << 20


def peaks(answer):
    plain, *recorded = (x.samples[0].peak_memory for x in answer.probes[1:])
    return plain, max(recorded)


def largest_record(user):
    return max(each.stat().st_size for each in user.folder.glob(".repromatrix/outputs/*"))


@pytest.mark.parametrize("steps", [20_000, pytest.param(1_000_000, marks=pytest.mark.heavy)])
def test_many_steps(sides, user, steps):
    late = steps * 7 // 9
    sides.library("def f(x, n): return x", f"def f(x, n): return x + (n == {late})")
    answer = sides.diverge(f"import lib\nfor n in range({steps}):\n    x = lib.f(0.5, n)")
    assert (answer.first.line, answer.first.visit) == (3, late + 1)
    plain, recorded = peaks(answer)
    assert recorded < plain + 15 * MEGABYTE
    assert largest_record(user) < MEGABYTE


@pytest.mark.parametrize("size", [3_000_000, pytest.param(2**28, marks=pytest.mark.heavy)])
def test_a_large_array(sides, user, size):
    sides.library("def fill(x): pass", "def fill(x): x[-3, 1] = 2")
    answer = sides.diverge(f"""
        import numpy as np, lib
        x = np.ones((2, {size // 2}), "float32").T
        lib.fill(x)
    """)
    first = answer.first
    assert (first.line, first.index, first.good, first.bad) == (3, [size // 2 - 3, 1], 1, 2)
    plain, recorded = peaks(answer)
    assert recorded < plain + 100 * MEGABYTE
    assert largest_record(user) < 8 * MEGABYTE


@pytest.mark.parametrize("shape", [(3, 1_500_000), (1_500_000, 3), (2, 3, 700_001)])
def test_the_order_of_an_arrays_memory_changes_no_checksum(shape):
    array = np.arange(np.prod(shape), dtype="int32").reshape(shape)
    parts = list(numbers_of(np.asfortranarray(array)).parts())
    assert np.array_equal(np.concatenate(parts), array.ravel())
    assert {part.size for part in parts[:-1]} == {PART}
