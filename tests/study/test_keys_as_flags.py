from dataclasses import replace

import pytest

import repromatrix
from repromatrix.errors import InputError
from repromatrix.package_lists.model import Note, NoteKind, PackageList
from repromatrix.study import repro as repros
from repromatrix.study.cells import Cell
from repromatrix.study.flags import Selection, choose_study
from repromatrix.study.job import Job
from repromatrix.study.rerun import rerun_command
from rigs.index import buildable_files
from rigs.user_folder import PYTHON


def test_extra_adds_to_a_studys_extras(user, index):
    index.add("one", "1")
    index.add("two", "1")
    files = buildable_files("own", "1")
    files["pyproject.toml"] += (
        '[project]\nname = "own"\nversion = "1"\n'
        'optional-dependencies = {a = ["one"], b = ["two"]}\n'
    )
    for name, text in files.items():
        user.write(f"own/{name}", text)
    user.study("import one, two", project="own", extras="a")
    assert user.one(extra="b").outcome == "pass"
    with pytest.raises(InputError, match="--extra: it has no extra 'c'"):
        user.one(extra="c")


def test_exclude_also_takes_a_cell(user, index):
    index.add_history("lib", ["", ""])
    user.study("import lib", {"lib": ["1.0", "2.0"]})
    assert user.one(exclude="lib=1.0").cell["lib"] == "2.0"


@pytest.mark.parametrize(
    ("bound", "outcome"),
    [("loss=0..1", "pass"), ("loss<=0.25", "fail"), ("loss=0.6..", "fail"), ("loss", "pass")],
)
def test_bound_limits_a_number(user, index, bound, outcome):
    user.study("print('metric: loss=0.5')")
    assert user.one(bound=bound).outcome == outcome


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ({"bound": "loss=2..1"}, "--bound loss=2..1: write it as"),
        ({"bound": "loss<=nan"}, "--bound loss<=nan: write it as"),
        ({"exclude": "a>1"}, "--exclude: 'a>1' is not a name"),
        ({"extra": "a"}, "add `--project .`"),
        ({"override": "a b"}, "--override: 'a b' is not a requirement"),
        ({"requirements": "none.txt"}, "-r: there is no file 'none.txt'"),
    ],
)
def test_a_bad_flag_is_named(user, flag, message):
    user.study("")
    with pytest.raises(InputError, match=message):
        repromatrix.run(**flag)


def test_a_rerun_repeats_the_flags(user):
    user.write("bug.py", "")
    file = user.write("needs.txt", "lib")
    lists = {"exclude": ["a", "lib=1"], "override": ["b<2"], "bound": ["loss<=1"]}
    selection = Selection(target="bug.py", requirements=file, **lists)
    study = choose_study(selection)
    job = Job(study.repros[0], Cell({}), study.repros[0].environment)
    assert " ".join(rerun_command(selection, study, job)) == (
        "repromatrix run bug.py -r needs.txt --exclude a --override b<2 --bound loss<=1"
    )


def test_a_projects_lists_are_installed_and_their_python_stops_no_cell(user, index, monkeypatch):
    index.add("lib", "1")
    note = Note("a note", NoteKind.LEFT_OUT)
    listed = PackageList(("lib",), python="3.7", requires_python="<3.8", notes=(note,))
    read = repros.read_project
    monkeypatch.setattr(
        repros, "read_project", lambda *x, **k: replace(read(*x, **k), listed=listed)
    )
    user.study("import lib", {"python": PYTHON}, project=".")
    (repro,) = choose_study(Selection()).repros
    assert (repro.named_python, repro.listed_requires_python) == ("3.7", "<3.8")
    result = user.one()
    assert (result.outcome, result.notes) == ("pass", ["a note"])
