"""How two records are judged. Most are made in memory, from rows of a line and its values."""

import json
import re
from base64 import b64encode
from dataclasses import replace
from zlib import crc32

import numpy as np
import pytest

from repromatrix.search.diverge import elements
from repromatrix.search.diverge.answer import Statement
from repromatrix.search.diverge.comparison import Chance, Comparison, Noise, recalled_tracks
from repromatrix.search.diverge.growth import find_jump
from repromatrix.search.diverge.partings import unshared
from repromatrix.search.diverge.recording import Checkpoint, Leaf, Line, Recording, Track, Whole
from repromatrix.search.diverge.summaries import ValueSummary

THIRD = 1 / 3


def summary(value):
    if isinstance(value, ValueSummary):
        return value
    dtype = np.asarray(value).dtype.name
    return ValueSummary(dtype, (), crc32(f"{dtype}{value!r}".encode()), [float(value)], ())


def record(*rows):
    """A row is a line's text, and its values by their paths or else the way that it went."""
    made = Recording()
    for number, (text, values) in enumerate(rows, 1):
        way, values = (0, values) if isinstance(values, dict) else (values, {})
        leaves = {k: Leaf(summary(x).digest, summary(x)) for k, x in values.items()}
        words = frozenset(re.findall(r"[A-Za-z_]\w*", text.split(" = ", 1)[-1].split("#")[0]))
        line, name = Line("p.py", None, number, text), str(number)
        visits = {1: Checkpoint(number, way, None, way, leaves, False, False)}
        made.tracks[name] = Track(name, None, line, name, "<module>", words, [], None, visits)
    return made


def compared(program, good, bad, again=None):
    """`program` makes the rows from one run's numbers. `again` is the good side's second run."""
    first, noise = record(*program(*good)), Noise()
    noise.learn("good", [first, record(*program(*(again or good)))])
    return Comparison(first, record(*program(*bad)), noise, ())


def real_lines(comparison):
    return [each.track.line.number for each in comparison.real]


@pytest.mark.parametrize(
    ("text", "is_real"),
    [
        ("n = int(lib.__version__.split('.')[1])", False),
        ("n = major >= 2", False),
        ("n = Version(lib.__version__).major", False),
        ("n = 2 if lib.__version__ > '2' else 1", True),
        ("n = lib.count(major)", True),
        ("n = size * major", True),
        ("n = evaluate(model, version)", True),
        ("n = lib.count()  # once per time(step)", True),
    ],
)
def test_only_a_version_number_is_excused_as_one(text, is_real):
    def program(n):
        return [("major = int(lib.__version__[0])", {"major": n}), (text, {"n": n})]

    assert real_lines(compared(program, [1], [2])) == [2] * is_real


@pytest.mark.parametrize(("between", "real"), [("t = 5", [3]), ("u = 5", [])])
def test_a_name_that_held_a_clock_may_be_used_again(between, real):
    def program(now, n):
        return [("t = time.time()", {"t": now}), (between, {between[0]: 5}), ("n = f(t)", {"n": n})]

    assert real_lines(compared(program, [0.1, 1], [0.2, 2], again=[0.3, 1])) == real


def test_a_clock_by_another_name_is_no_unseeded_draw():
    found = compared(lambda now: [("t = clock()", {"t": now})], [0.1], [0.2], again=[0.3])
    assert [each.why for each in found.excused] == [Chance.CLOCK]


@pytest.mark.parametrize(
    ("bad", "real"), [(THIRD + 3e-16, []), (THIRD * 1.1, [1]), (np.float32(THIRD), [1])]
)
def test_noise_in_the_last_digits_hides_no_gross_difference(bad, real):
    found = compared(lambda x: [("x = total()", {"x": x})], [THIRD], [bad], again=[THIRD + 1e-16])
    assert real_lines(found) == real


def array(digest):
    return ValueSummary("float64", (200,), digest, [9.0, 1.0, 2.0, 3.0], ())


@pytest.mark.parametrize(
    "bad",
    [(0, array(2), 0.5), (1, array(2), 0.5), (0, array(2), np.float32(THIRD))],
    ids=["rounding that no sketch shows", "a harmless branch before it", "another dtype"],
)
def test_a_jump_is_found_after(bad):
    def program(way, x, y):
        return [("if is_new():", way), ("x = f()", {"x": x}), ("y = g(x)", {"y": y})]

    jump = find_jump(compared(program, (0, array(1), THIRD), bad))
    assert (jump.step.at.path, jump.has_equal_inputs) == ("y", False)


def test_numbers_that_only_have_other_names_are_not_missed():
    good, named, other = (record(("x = f()", x)) for x in ({"x[0]": 1}, {"x.a": 1}, {"x.a": 2}))
    assert [len(list(unshared(good, each))) for each in (named, other)] == [0, 1]


def test_a_complex_number_is_one_element():
    arrays = np.array([1j, 2j, 3j]), np.array([1j, 2j, 4 + 4j])
    wholes = [Whole([0], 0, "<f8", b64encode(each.tobytes())) for each in arrays]
    found = elements.compare(wholes, [array(0)._replace(dtype="complex128", shape=(3,))] * 2)
    assert (found.index, found.differing, found.compared) == ([2], 1, 3)


def test_a_record_may_break_off_anywhere(tmp_path):
    track = ["track", "t", None, ["p.py", None, 1, "f()"], "k", "<module>", [], [], "f"]
    visit = ["visit", "t", 1, 0.0, 0, None, 0, {}, False, False]
    text = f"{json.dumps(track)}\n{json.dumps(visit)}\n"
    records = []
    for content in (text, text[:-9], "[" * 100_000):
        (tmp_path / "record").write_text(content)
        records.append(Recording.read(tmp_path / "record"))
    assert [len(each.tracks) for each in records] == [1, 0, 0]
    assert recalled_tracks(records[1], records[0]) == set()


def test_a_program_that_fails_before_any_number_gives_no_answer(sides):
    sides.library("")
    answer = sides.diverge("import missing\nx = 1")
    assert answer.differs is None and "ModuleNotFoundError" in answer.summary


def test_a_list_of_another_length_differs(sides):
    sides.library("X = [[1.5]]", "X = [[1.5], [2.5]]")
    answer = sides.diverge("import lib\nx = lib.X")
    assert (answer.differs, answer.first.values) == (True, "x[1] (absent → float64[1])")


def test_a_side_that_dies_is_said_to_have(sides):
    sides.library("import os\ndef f(): pass", "def f(): os._exit(3)")
    answer = sides.diverge("import lib\nx = 1\nlib.f()")
    assert answer.differs and "bad side's record breaks off after p.py:2" in answer.summary


def test_a_release_that_no_longer_repeats_itself_is_named(sides):
    sides.library("import random\nX = 1 / 3", "X = random.random()")
    answer = sides.diverge("import lib\nx = lib.X")
    assert answer.cause == "unseeded" and "the bad side, though not of the good" in answer.summary


def test_a_function_that_draws_may_change_in_its_arithmetic(sides):
    fit = "def fit(rng): return _scale([rng.random(), rng.random()])\n"
    sides.library(f"{fit}def _scale(x): return x", "def _scale(x): return [2 * y for y in x]")
    answer = sides.diverge("import lib, random\nrng = random.Random(0)\nx = lib.fit(rng)")
    assert (answer.cause, answer.traceback[-1].function) == ("library", "_scale")


@pytest.mark.heavy
def test_a_branch_that_comes_first_is_told_first(sides):
    sides.library("NEW = False", "NEW = True")
    answer = sides.diverge("import lib\nx = 1 / 3\nif lib.NEW:\n    x = 1 / 7\ny = x * 2")
    assert answer.summary.startswith("The runs go different ways at p.py:3. Later, the numbers")


def test_a_spent_budget_keeps_the_lead(sides):
    sides.library("X = 1.5", "X = 2.5")
    answer = sides.diverge("import lib\nx = lib.X", max_attempts=5)
    assert answer.differs is None and answer.summary.startswith("p.py:2 may differ")


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ('data = load("set", token="hf_Xq81zLm0")', 'data = load("set", token="***")'),
        ("API_KEY = 'Xq81zLm0'; x = f()", "API_KEY = '***'; x = f()"),
        ("x = draw(key=key, token=token)", "x = draw(key=key, token=token)"),
    ],
)
def test_a_secret_in_a_source_line_is_not_shown(text, shown):
    assert Statement(file="p.py", line=1, text=text).text == shown


@pytest.mark.parametrize(("text", "real"), [("n = round(seconds)", []), ("n = lib.f(1)", [2])])
def test_a_clock_is_followed_into_the_function_that_it_is_given_to(text, real):
    def run(now, n):
        made = record(("t = time.time()", {"t": now}), (text, {"n": n}), ("report(t)", 0))
        made.tracks["2"] = replace(made.tracks["2"], scope="<module>.report")
        return made

    good, noise = run(0.1, 1), Noise()
    noise.learn("good", [good, run(0.2, 1)])
    assert real_lines(Comparison(good, run(0.3, 2), noise, ())) == real


def test_the_traceback_enters_no_function_that_was_given_other_values(sides):
    sides.library("X = 1.5", "X = 2.5")
    answer = sides.diverge("import lib\ndef f(x):\n    y = x * 2\n    return y\nz = f(lib.X + 1)")
    assert (answer.first.line, answer.first.name, answer.traceback) == (5, "f's argument x", [])
