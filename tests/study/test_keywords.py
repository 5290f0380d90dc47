"""Lists and dictionaries as keywords of the Python API."""

import pytest

import repromatrix
from repromatrix.study.flag_syntax import parse_bound, parse_cell
from repromatrix.study.flags import Selection, choose_study
from repromatrix.study.keywords import as_cell, as_flags

AWKWARD = ["a,b", 'say "x", y=1', "", " padded ", "back\\,slash\\", "it's", "two\nlines"]


def axes_of(**keywords):
    study = choose_study(Selection(command=["true"], **as_flags(keywords)))
    return {axis.name: [value.text for value in axis.values] for axis in study.matrix.axes}


@pytest.mark.parametrize(
    "axis",
    [
        {"jax": ["0.4.30", "0.5.0"], "python": ["3.10"]},
        {"lib": [">=1,<2", ">=3", "<4", "latest"]},
        {"env:FLAGS": AWKWARD, "arg:--shape": ["2,3"]},
    ],
)
def test_each_value_of_a_dictionary_stays_whole(axis):
    assert axes_of(axis=axis) == axis


def test_a_lone_value_a_number_and_none():
    axis = {"lib": "==1.0", "arg:--rate": (0.5, None), "env:N": range(2)}
    assert axes_of(axis=axis, python=["3.10", "3.11"], cuda=12) == {
        "lib": ["1.0"],
        "arg:--rate": ["0.5", "unset"],
        "env:N": ["0", "1"],
        "python": ["3.10", "3.11"],
        "cuda": ["12"],
    }


@pytest.mark.parametrize("value", AWKWARD)
def test_a_cell_is_read_back_as_it_was_given(value):
    cell = {"env:A": value, "lib": "1.0", "arg:--b": value}
    assert parse_cell(as_cell(cell, "good"), "--good") == cell


def test_bounds():
    texts = as_flags({"bound": {"loss": (0, 0.5), "top": (None, 1e-9), "x": "finite"}})["bound"]
    expected = {"loss": {"min": 0, "max": 0.5}, "top": {"max": 1e-9}, "x": {}}
    assert dict(map(parse_bound, texts)) == expected


@pytest.mark.parametrize(
    ("call", "keywords", "message"),
    [
        ("run", {"axis": {"python": 3.10}}, r"axis\['python'\]: put the version 3.1 in quotes"),
        ("run", {"python": ["3.9", 3.10]}, "python: put the version 3.1 in quotes"),
        ("bisect", {"good": 0.40}, "good: put the version 0.4 in quotes"),
        ("blame", {"bad": {"lib": ["1", "2"]}}, "a cell has one value of each axis"),
        ("run", {"axis": {"lib": "1,2"}}, "Give several as a list"),
        ("run", {"only": {"lib": []}}, "the list is empty"),
        ("run", {"requires": {"lib": ">=2"}}, "requires: give a list of strings"),
        ("run", {"env": {"A": None}}, "give one value"),
        ("run", {"bound": {"loss": 0.5}}, r"give \(lowest, highest\)"),
    ],
)
def test_what_could_be_misread_is_refused(call, keywords, message):
    with pytest.raises(repromatrix.InputError, match=message):
        getattr(repromatrix, call)(command=["true"], **keywords)


def test_a_run_and_a_search_from_dictionaries(user, index):
    index.add_history("lib", ["", "", "1 / 0"])
    user.write("r.py", "import lib, os; assert os.environ['SHAPE'] == '2,3'")
    axis = {"lib": ["1.0", "2.0", "3.0"], "env:SHAPE": ["2,3", "4"]}
    results = user.run(target="r.py", axis=axis, only={"env:SHAPE": "2,3"}, exclude={"lib": "2.0"})
    assert [(x.cell["lib"], x.outcome) for x in results] == [("1.0", "pass"), ("3.0", "fail")]
    sides = {"good": {"lib": "1.0"}, "bad": {"lib": "3.0"}}
    answer = repromatrix.blame("r.py", env={"SHAPE": "2,3"}, backend="venv", **sides)
    assert [each.pin for each in answer.culprits] == ["lib<3.0"]
