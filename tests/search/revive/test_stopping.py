"""When the search stops with no pass, and what it says is left to do."""

import time

import pytest

from repromatrix.listener import Listener


@pytest.fixture
def releases(index):
    index.add_history("lib", [""] * 60)


@pytest.mark.parametrize(
    ("program", "left"),
    [
        ("open('data/train.npz')", "a file that is not there"),
        ("raise RuntimeError('Unknown backend: gpu')", "It needs a GPU"),
        ("assert False, 'This script requires a GPU'", "It needs a GPU"),
        ("print(learning_rate)", "own bug at train.py:2"),
        ("print 'hello'", "Python 2"),
        ("input()", "waits for input"),
        ("import os; os.environ['DATA']", "the variable 'DATA'"),
        (
            "import argparse as a; p = a.ArgumentParser(); p.add_argument('x'); p.parse_args()",
            "arg",
        ),
        ("import urllib.error as e; raise e.URLError('no route')", "--network"),
    ],
)
def test_what_no_version_mends_ends_the_search_at_once(repo, releases, user, program, left):
    repo.commit(f"import lib\n{program}", ["lib"])
    answer = repo.revive()
    assert (answer.revived, answer.attempts, list(answer.packages)) == (False, 1, ["lib"])
    assert left in answer.left_to_do
    assert not (user.folder / "matrix.yaml").exists()


def test_the_furthest_point_is_past_what_was_mended(repo, index, user):
    index.add("six", "1.0")
    repo.commit("import six\nopen('data.csv')")
    done = user.cli("revive", "--backend=venv", "--", "python", "train.py", code=1)
    for said in ("Not revived", "data.csv", "add six", "Left to do"):
        assert said in done.stdout


def test_a_failure_that_recurs_on_every_date_is_the_programs_own(repo, releases):
    repo.commit("import lib\n[][0]", ["lib"])
    answer = repo.revive()
    assert (answer.attempts, answer.error.type) == (4, "IndexError")
    assert "fails alike in 4 environments" in answer.left_to_do


def test_a_timeout_suggests_the_line_to_pass_after(repo):
    repo.commit("import time\nprint('global step=128, return=9')\ntime.sleep(60)")
    answer = repo.revive(timeout=1)
    assert (answer.revived, answer.attempts) == (False, 1)
    assert "--pass-after 'global step'" in answer.left_to_do
    assert repo.revive(pass_after="global step").revived


def test_a_rerun_resumes_where_the_budget_of_attempts_ran_out(repo, index):
    index.add("six", "1.0")
    repo.commit("def main():\n    import six\nmain()")
    first = repo.revive(max_attempts=1)
    assert (first.revived, "raise --max-attempts" in first.left_to_do) == (False, True)
    second = repo.revive(max_attempts=1)
    assert (second.revived, [x.cached for x in second.tried]) == (True, [True, False])


def test_the_budget_of_time_stops_an_attempt_that_is_under_way(repo):
    repo.commit("import time; time.sleep(100)")
    started = time.monotonic()
    assert "raise --budget" in repo.revive(budget="2s").left_to_do
    assert time.monotonic() - started < 50


def test_ctrl_c_after_a_pass_still_writes_it(repo, index, user):
    class Impatient(Listener):
        def say(self, text):
            if "whether this is needed" in text:
                raise KeyboardInterrupt

    index.add("six", "1.0")
    index.add("lib", "1.0", code="old = 1")
    index.add("lib", "2.0", "2021-01-01", code="import six")
    repo.commit("import lib; lib.old", ["lib"])
    with pytest.raises(KeyboardInterrupt):
        repo.revive(listener=Impatient(), venv="env")
    assert not (user.folder / "env").exists()
    assert user.one().packages == {"lib": "1.0", "six": "1.0"}
