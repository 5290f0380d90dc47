import importlib

import numpy as np

from repromatrix.guest import try_calls

SCOPE = {"load": importlib.import_module}


def differences(old, new):
    taken = try_calls.accepted(old, [("x", None)], try_calls.pool(["numpy"]), SCOPE)
    assert len(taken) > 4
    return [x for (x,), outcome in taken if str(try_calls.outcome(new, [x], SCOPE)) != str(outcome)]


def reverse(x):
    return np.flip(np.asarray(x, dtype=float))


def test_only_arrays_of_two_dimensions_tell_these_apart():
    found = differences(reverse, lambda x: np.asarray(x, dtype=float)[::-1])
    assert "load('numpy').array([[2.5, -1.0, 4.0, 9.0], [7.0, -3.0, 0.5, 1.0]])" in found
    assert "[3, -1, 2]" not in found


def test_numbers_count_unless_the_old_function_hands_them_all_back():
    def for_arrays_only(function):
        return lambda x: None if isinstance(x, int | float) else function(x)

    assert differences(reverse, for_arrays_only(reverse)) == []
    assert "-3" in differences(np.abs, for_arrays_only(np.abs))


def test_the_words_that_a_parameter_takes_come_from_the_manual():
    def rounded(x, mode="up"):
        """`mode` is 'up' or "down"."""
        return {"up": np.ceil, "down": np.floor}[mode](x)

    values = try_calls.pool(["numpy"], rounded.__doc__)
    taken = try_calls.accepted(rounded, [("x", None), ("mode", "'up'")], values, SCOPE)
    assert {mode for (_, mode), _ in taken} == {"'up'", "'down'"}
