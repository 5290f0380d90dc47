import json

import pytest

from report.samples import result, run_of
from repromatrix.report.document import dump_run, load_run
from repromatrix.report.inject import END, START
from repromatrix.report.publish import publish


@pytest.fixture
def saved(tmp_path):
    def save(name, *results, **fields):
        (tmp_path / name).write_text(dump_run(run_of(*results, **fields)))
        return name

    return save


def test_report_rewrites_the_reports_folder_and_injects(tmp_path, command):
    publish(run_of(result()), tmp_path / "reports")
    (tmp_path / "reports/index.html").unlink()
    (tmp_path / "README.md").write_text(f"{START}\n{END}\n")
    done = command("report", "--inject", "README.md", "--json")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == json.loads((tmp_path / "reports/results.json").read_text())
    assert (tmp_path / "reports/index.html").exists()
    assert "✅ pass" in (tmp_path / "README.md").read_text()
    assert "](reports/compatibility.md)" in (tmp_path / "README.md").read_text()


def test_report_does_not_replace_another_runs_results_unasked(tmp_path, command, saved):
    saved("results.json", result())
    done = command("report", saved("old.json", result("fail")))
    assert done.returncode == 2
    assert "--out" in done.stderr
    assert load_run(tmp_path).results[0].outcome == "pass"
    assert command("report", "old.json", "--out", "old").returncode == 0
    assert load_run(tmp_path / "old").results[0].outcome == "fail"


@pytest.mark.parametrize("words", [["report"], ["diff", "cut.json"], ["merge"]])
def test_a_truncated_file_is_bad_input(tmp_path, command, words):
    (tmp_path / "cut.json").write_text('{"format": 1, "results": [')
    done = command(*words, "cut.json")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("error: cut.json:1: is truncated")


@pytest.mark.parametrize(("outcome", "code"), [("pass", 0), ("fail", 1), ("error", 3)])
def test_diff_tells_a_regression_from_a_host_error(command, saved, outcome, code):
    done = command("diff", saved("a.json", result()), saved("b.json", result(outcome)), "--json")
    assert done.returncode == code
    document = json.loads(done.stdout)
    assert (len(document["regressions"]), len(document["host_errors"])) == (code == 1, code == 3)


@pytest.mark.parametrize("out", ["merged", "merged.json"])
def test_merge_names_the_missing_shard(tmp_path, command, saved, out):
    parts = (
        saved("a.json", result(), shard="1/3"),
        saved("c.json", result(jax="0.4.3"), shard="3/3"),
    )
    done = command("merge", *parts, "--out", out, "--json")
    assert done.returncode == 0, done.stderr
    assert "shard 2/3 is missing" in done.stderr
    assert len(json.loads(done.stdout)["results"]) == len(load_run(tmp_path / out).results) == 2


def test_the_gate_of_a_shard_knows_of_the_others_and_of_ignored_tests(user, index):
    user.study("", {"env:A": "1"})
    run = user.json("run", "--backend=venv", "--out=old")
    user.study("", {"env:A": ["1", "2"]})
    gate = ("run", "--backend=venv", "--baseline=old")
    user.cli(*gate, "--shard=2/2")
    assert "nothing was compared" in user.cli(*gate, "--only=env:A=2", code=1).stderr
    run["results"][0]["tests"] = {"deleted": "passed"}
    user.write("old/results.json", json.dumps(run))
    user.cli(*gate, "--ignore-test=deleted")
    user.cli("diff", "old", "reports", code=1)
    user.cli("diff", "old", "reports", "--ignore-test=del*")
