import platform
import sys

import pytest

import repromatrix
from repromatrix.commands.shared.cache import settings_with_cache
from repromatrix.commands.starting.reported import study_values
from repromatrix.package_lists import PackageList
from repromatrix.resolve.environment import EnvironmentSpec
from repromatrix.resolve.sources import open_sources
from repromatrix.runner.python_choice import PythonChooser
from rigs.needs import need, need_python
from rigs.user_folder import PYTHON

OLDER, NEWER = (f"3.{sys.version_info[1] + step}" for step in (-1, 1))


@pytest.fixture(autouse=True)
def sources(index):
    opened = open_sources(settings_with_cache())
    need(all(map(opened.pythons.find, (OLDER, NEWER))), f"Python {OLDER} and {NEWER}")
    return opened


def tag(python):
    name = f"cp{python.replace('.', '')}"
    return f"{name}-{name}-manylinux2014_{platform.machine()}"


def add_compiled(index, name, version, *pythons, day="2020-01-01", **options):
    for python in pythons:
        index.add(name, version, day, tag=tag(python), **options)
    index.add_source(name, version, day, **options)


def planned(user, *words):
    done = user.cli("plan", "--backend=venv", *words)
    rows = [line.split() for line in done.stdout.splitlines() if line.startswith("  ")]
    return [row[0].removeprefix("python=") for row in rows], done.stderr


@pytest.mark.parametrize(
    ("day", "python"), [("2022-01-15", "3.9"), ("2022-08-01", "3.10"), ("2024-06-01", "3.12")]
)
def test_a_python_fits_a_date_some_months_after_its_release(sources, day, python):
    need_python(python)
    best = PythonChooser(sources).rank(EnvironmentSpec(as_of=day))[0]
    assert best.python == python


def test_a_named_python_comes_first_unless_a_pin_rules_it_out(sources, index):
    index.add("lib", "1", python=f">={PYTHON}")
    assert PythonChooser(sources).rank(EnvironmentSpec(), named=f"{OLDER}.4")[0].python == OLDER
    ranked = PythonChooser(sources).rank(EnvironmentSpec(("lib==1",)), named=OLDER)
    assert ranked[0].python == PYTHON
    assert {fit.python: fit.reason for fit in ranked}[OLDER].startswith("lib 1 has no build")


def test_a_python_whose_wheels_came_after_the_date_is_second_best(sources, index):
    index.add("lib", "1", "2020-01-01", tag=tag(OLDER))
    index.add("lib", "2", "2026-06-01", tag=tag(PYTHON))
    first, second = PythonChooser(sources).rank(EnvironmentSpec(("lib",), as_of="2026-05-01"))[:2]
    assert (first.python, second.python, second.late_wheels) == (OLDER, PYTHON, ("lib",))


def test_an_index_that_is_down_is_no_evidence(sources, index, monkeypatch):
    monkeypatch.setenv("UV_HTTP_RETRIES", "0")
    index.down = 503
    pins = tuple(f"p{number}==1" for number in range(100))
    assert PythonChooser(sources).rank(EnvironmentSpec(pins))[0].python == PYTHON
    assert len(index.requests) < 20


@pytest.mark.parametrize(
    ("requires", "python"),
    [
        (["a==1", f'b==1; python_version <= "{OLDER}"'], OLDER),
        ([f'a==1; python_version >= "{NEWER}"'], NEWER),
        (["a==1", f'b==1; python_version >= "{NEWER}"'], PYTHON),
        (["a==1", f'tomli==1; python_version < "{PYTHON}"'], PYTHON),
        ([f'a==1; python_version < "{PYTHON}"', f'a==2; python_version >= "{PYTHON}"'], PYTHON),
    ],
)
def test_markers_move_the_python_only_where_they_drop_a_real_pin(sources, requires, python):
    assert PythonChooser(sources).rank(EnvironmentSpec(tuple(requires)))[0].python == python


def test_only_the_cells_that_need_it_leave_the_usual_python(user, index):
    add_compiled(index, "lib", "1", OLDER)
    add_compiled(index, "lib", "2", OLDER, PYTHON)
    index.add_source("lib", "3")
    index.add("lib", "4", python=f">={NEWER}")
    user.study("import lib", {"lib": ["1", "2", "3", "4"]})
    pythons, said = planned(user)
    assert pythons == [OLDER, PYTHON, PYTHON, NEWER]
    assert f"using Python {OLDER} for lib=1; on {PYTHON}, lib 1 would be built from source" in said
    result = user.one(only=["lib=1"])
    assert (result.cell["python"], result.outcome) == (OLDER, "pass")
    assert "pass" in user.cli(*result.rerun[1:], "--backend=venv").stdout


def test_a_declared_range_chooses_the_python_unless_it_is_to_be_ignored(user):
    user.study(f'# /// script\n# requires-python = ">={NEWER}"\n# ///\n')
    assert planned(user)[0] == [NEWER]
    assert planned(user, "--try-unsupported")[0] == [PYTHON]


def test_a_jaxlib_that_can_be_had_chooses_the_python(user, index):
    index.add("jax", "0.3.15")
    index.add("jaxlib", "0.3.15", tag=tag("3.10"))
    user.write("list.txt", "jax[cuda12,k8s]==0.3.15\njaxlib==0.3.15")
    assert "using Python 3.10" in user.cli("init", "--from=list.txt").stderr
    assert "jax[cuda12,k8s]==0.3.15" in (user.folder / "reported-requirements.txt").read_text()
    jobs = user.json("plan", "--backend=venv", "--only=cuda=cpu")["jobs"]
    assert [(job["cell"]["python"], job["state"]) for job in jobs] == [("3.10", "runnable")] * 2
    assert all("jax[k8s]==0.3.15" in job["requires"] for job in jobs)


def test_init_heeds_a_lists_range_of_pythons(sources):
    listed = PackageList(("six",), requires_python=f">={NEWER}")
    assert study_values(listed, None, None, sources, repromatrix.Listener())["python"] == NEWER


@pytest.mark.parametrize("requires", ["lib==1", "app"])
def test_a_named_python_is_kept_and_its_source_build_announced(user, index, requires):
    add_compiled(index, "lib", "1", OLDER)
    index.add("app", "1", requires=["lib"])
    user.study("import lib", {"python": PYTHON}, requires=[requires])
    warning = f"lib 1 has no wheel for Python {PYTHON}"
    said = user.cli("run", "--backend=venv").stderr
    assert said.count(warning) == 1 and f"--python {OLDER}" in said
    assert said.index(warning) < said.index(": pass")
    assert warning not in user.cli("run", "--backend=venv").stderr


def test_a_dead_end_names_the_nearest_cell_that_can_run(user, index):
    index.add("lib", "1", tag=tag(OLDER))
    index.add("lib", "2", tag="cp27-cp27mu-manylinux1_x86_64")
    user.write("r.py", "import lib")
    at = ("r.py", f"--python={PYTHON}")
    assert planned(user, *at, "--axis=lib=1")[1].endswith(f"give --python {OLDER}\n")
    assert planned(user, *at, "--axis=lib=2")[1].endswith(f"--python {OLDER} --axis lib=1\n")
    said = user.cli("run", *at, "--with=lib==1", "--backend=venv").stderr
    assert f"give --python {OLDER}\n" in said
    refused = user.cli("shell", *at, "--axis=lib=1", "--backend=venv", code=2).stderr
    assert f"give --python {OLDER}" in refused
    assert "nearest" not in planned(user, "r.py", f"--python={OLDER}", "--axis=lib=1,2")[1]


def test_searches_take_a_python_with_wheels_for_both_ends(user, index):
    add_compiled(index, "lib", "1", OLDER)
    add_compiled(index, "lib", "2", OLDER, PYTHON, code="1 / 0")
    user.write("r.py", "import lib")
    found = repromatrix.bisect("r.py", package="lib", good="1", bad="2", backend="venv")
    assert (found.cell["python"], found.first_bad) == (OLDER, "2")
    user.write("good.txt", "lib==1")
    user.write("bad.txt", "lib==2")
    done = user.cli("blame", "r.py", "--good=good.txt", "--bad=bad.txt", "--backend=venv")
    assert f"using Python {OLDER}" in done.stderr and "built from source, which" not in done.stderr
    assert "The culprit is lib 1 → 2." in done.stdout


def test_a_search_over_dates_takes_a_python_that_has_the_old_jaxlib(user, index):
    for version, day, pythons, code in [
        ("0.3.15", "2022-07-22", ["3.10"], ""),
        ("0.3.25", "2022-07-25", ["3.10", "3.11"], "1 / 0"),
    ]:
        index.add("jax", version, day, code=code)
        for python in pythons:
            index.add("jaxlib", version, day, tag=tag(python))
    index.add("numpy", "1.22.0")
    user.study("import jax", requires=["jax"])
    found = repromatrix.bisect(good="2022-07-23", bad="2022-07-26", backend="venv")
    assert (found.cell["python"], found.first_bad) == ("3.10", "2022-07-25")


@pytest.mark.parametrize(
    "elsewhere",
    [
        {"direct": ("Lib @ git+file:///lib",)},
        {"direct": ("file:///lib-1-py3-none-any.whl",)},
        {"indexes": ("lib=file:///index",)},
        {"find_links": ("other,lib=file:///wheels",)},
    ],
)
def test_the_index_says_nothing_of_a_package_from_elsewhere(index, sources, elsewhere):
    add_compiled(index, "lib", "1", OLDER)
    assert PythonChooser(sources).rank(EnvironmentSpec(("lib",)))[0].python == OLDER
    assert PythonChooser(sources).rank(EnvironmentSpec(("lib",), **elsewhere))[0].python == PYTHON
