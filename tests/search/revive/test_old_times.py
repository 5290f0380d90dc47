"""Programs whose own time is hard to find, or cannot be had as it was."""

import pytest

from repromatrix.system.imports import names_in
from rigs.user_folder import PYTHON

BROKEN_BUILD = "raise SystemExit('this build is broken')"


@pytest.fixture
def numpys(index):
    """The history of numpy knows that `asscalar` went in 1.23, and `product` in 2.0."""
    index.add("numpy", "1.22.0", "2022-01-01", code="asscalar = product = 1")
    index.add("numpy", "1.26.0", "2023-09-01", code="product = 1")
    index.add("numpy", "2.0.0", "2024-06-01")


def test_an_import_that_must_fail_dates_the_program_before_any_attempt(repo, numpys):
    repo.commit("import numpy as np\nfrom numpy import product\nnp.asscalar", day="2025-01-01")
    answer = repo.revive()
    assert (answer.packages, answer.attempts, answer.guesses) == ({"numpy": "1.22.0"}, 1, [])
    assert answer.changes[-1].because == "the code uses numpy.product, which numpy 2.0.0 lacks"


def test_a_name_in_code_that_never_runs_does_not_outweigh_git(repo, numpys):
    repo.commit("import numpy as np\ndef unused(): np.asscalar", ["numpy"], day="2025-01-01")
    answer = repo.revive()
    assert (answer.packages, answer.changes) == ({"numpy": "2.0.0"}, [])


def test_one_missing_name_leads_to_the_day_that_has_them_all(repo, numpys):
    repo.commit("import numpy as np\nnp.product\nnp.asscalar", ["numpy"], day="2025-01-01")
    answer = repo.revive()
    assert (answer.packages, answer.attempts) == ({"numpy": "1.22.0"}, 2)


def test_names_that_the_code_checks_for_or_sets_are_not_among_those_it_uses(tmp_path):
    (tmp_path / "x.py").write_text(
        "import numpy as np\nfrom jax import random as r\n"
        "try: np.a\nexcept AttributeError: pass\n"
        "if hasattr(np, 'b'): np.b\n"
        "np.c = 1; np.c\n"
        "def f(key: r.KeyArray): other.d\n"
    )
    assert names_in(tmp_path / "x.py") == {"numpy", "jax.random", "jax.random.KeyArray"}


@pytest.fixture
def old_jax(index):
    index.add("jax", "0.2.16", "2021-06-23", also=["jax/api.py"])
    index.add("jax", "0.2.26", "2021-12-08")
    index.add("jaxlib", "0.1.75", "2021-12-08")
    index.add("flatbuffers", "2.0")


@pytest.mark.registry
def test_a_jax_from_before_any_jaxlib_runs_on_the_oldest(repo, old_jax, monkeypatch):
    monkeypatch.setenv("REPROMATRIX_SOURCES", "index,conda-forge")
    repo.commit("import jax.api", ["jax", "jaxlib"], day="2021-06-28")
    answer = repo.revive()
    assert answer.packages == {"jax": "0.2.16", "jaxlib": "0.1.75"}
    assert ([x.change for x in answer.changes], answer.attempts) == (["use jaxlib==0.1.75"], 1)


def test_the_date_moves_where_the_users_own_range_gives_a_jax_with_no_jaxlib(repo, index):
    index.add("jax", "0.4.16", "2023-09-19")
    for day, version in (("2023-10-06", "0.4.18"), ("2024-05-01", "0.4.26")):
        index.add("jax", version, day)
        index.add("jaxlib", version, day)
    repo.commit("import jax", [], day="2023-09-25")
    assert repo.revive(requires=["jax>=0.4"]).packages["jax"] == "0.4.18"


def test_the_program_is_not_blamed_when_its_own_time_could_not_be_run(repo, index):
    index.add("lib", "2.0", "2022-01-01")
    for number, day in enumerate(["2018-01-01", "2019-01-01", "2020-01-01", "2021-01-01"]):
        index.add("other", f"{number}.0", day)
    repo.commit("import lib\n[][0]", ["lib==1.0", "other"])
    left = repo.revive().left_to_do
    assert "None had the releases of its own time" in left
    assert "own bug" not in left


def test_another_date_is_tried_when_the_awaited_line_does_not_come(repo, index, user):
    index.add("lib", "1.0", code="print('no GPU was found'); LINE = ''")
    index.add("lib", "2.0", "2024-01-01", code="LINE = 'round 2'")
    repo.commit("import lib, time\nprint(lib.LINE, flush=True)\ntime.sleep(60)", ["lib"])
    flags = ("--backend=venv", "--timeout=3s", "--pass-after=round 2")
    done = user.cli("revive", *flags, "--", "python", "train.py")
    assert "Its last output was: no GPU was found" in done.stderr
    assert user.one().packages == {"lib": "2.0"}


def test_the_wait_for_a_line_leaves_time_for_another_date(repo, user):
    repo.commit("print('round 2')")
    assert repo.revive(pass_after="round 2").revived
    assert "timeout: 240" in (user.folder / "matrix.yaml").read_text()


def test_a_build_error_that_repeats_ends_the_walk_through_source_releases(repo, index, tmp_path):
    for number in range(8):
        build = f"open({str(tmp_path / f'built-1.{number}')!r}, 'w')\n{BROKEN_BUILD}"
        index.add_source("lib", f"1.{number}", build_code=build)
    repo.commit("import lib", ["lib==1.0"])
    assert not repo.revive(as_of="2021-06-01", python=PYTHON).revived
    assert sorted(x.name[-3:] for x in tmp_path.glob("built-*")) == ["1.0", "1.1", "1.7"]


def test_a_missing_package_is_found_once_and_the_date_has_its_own_reason(repo, index):
    index.add("six", "1.0", "2019-01-01")
    index.add("tqdm", "1.0", "2019-01-01")
    index.add("lib", "1.0", "2020-01-01", code="import six\ndef f(): import tqdm")
    index.add("lib", "2.0", "2021-01-01", code="import six\nraise ValueError('shapes differ')")
    index.add("lib", "3.0", "2024-01-01", code="import six\nraise ValueError('shapes differ')")
    repo.commit("import lib; lib.f()", ["lib"])
    answer = repo.revive()
    assert sum("'six'" in x.reason for x in answer.tried if "2020" not in x.version) == 1
    assert "'six'" not in next(x.reason for x in answer.tried if "2020" in x.version)
    reasons = {x.change: x.because for x in answer.changes}
    assert reasons["take the releases of 2020-06-01"] == "ValueError: shapes differ"


def test_other_ways_to_install_wait_while_another_package_fails(repo, index):
    index.add("jax", "0.4.13", "2023-09-13")
    for number in (18, 19, 20):
        index.add("jax", f"0.4.{number}", f"2023-09-{number}")
        index.add("jaxlib", f"0.4.{number}", f"2023-09-{number}")
    index.add("lib", "1.0", code="raise ValueError")
    index.add("lib", "2.0", "2024-01-01")
    repo.commit("import jax, lib", ["jax", "jaxlib", "lib"], day="2023-09-14")
    answer = repo.revive()
    assert (answer.packages["lib"], answer.attempts) == ("2.0", 2)


def test_a_package_that_was_added_and_then_moved_is_listed_once(repo, index):
    index.add("lib", "1.0")
    index.add("frozen", "1.1")
    repo.commit("import frozen", ["lib"], **{"requirements_test.txt": "frozen==1.0"})
    assert repo.changes() == ["add frozen==1.1"]


@pytest.mark.heavy
def test_a_build_that_the_conda_file_names_comes_from_conda_forge(repo, user, monkeypatch):
    monkeypatch.delenv("REPROMATRIX_INDEX")
    monkeypatch.setenv("REPROMATRIX_SOURCES", "index,conda-forge")
    listed = {"environment.yml": "dependencies: [python=3.9, petsc4py=3.20.0]"}
    repo.commit("from petsc4py import PETSc", day="2024-01-14", **listed)
    assert repo.changes()[0] == "take petsc4py==3.20.0 from conda-forge"
    assert user.one().conda_packages["petsc4py"] == "3.20.0"


def test_a_study_that_names_a_conda_build_needs_that_source(user, index):
    user.study("import lib", conda=["lib==1.0"])
    assert "lib comes from conda-forge" in user.one().reason
