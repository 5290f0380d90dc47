"""What the first release stored is still found, and later changes void no more than they must."""

import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from itertools import zip_longest

import pytest

import repromatrix
from repromatrix.commands.shared.setup import Execution, open_study
from repromatrix.listener import Listener
from repromatrix.resolve.lock import LockRequest
from repromatrix.resolve.target import Target
from repromatrix.results import Run
from repromatrix.store import keys
from repromatrix.store.database import Store
from repromatrix.store.entries import StoredAttempt
from repromatrix.store.keys import attempt_key, on_gpus
from repromatrix.store.migrations import format_1_attempts, revisions
from repromatrix.store.migrations.results import upgrade_run
from repromatrix.study.cells import Cell
from repromatrix.study.flags import Selection
from repromatrix.study.job import Job
from repromatrix.study.load import load_study
from rigs.index import buildable_files, wheel_bytes
from rigs.released import SECOND, Release
from rigs.user_folder import CHECKOUT, PYTHON

FORMAT_1 = CHECKOUT / "tests/formats/1"
STUDY = """
matrix: {lib: [1.0, 4.0, 6.0]}
repros:
  plain: {script: r.py, expect: {type: ZeroDivisionError}}
  everything:
    script: r.py
    matrix: {lib: [1.0]}
    args: [--fast, "é"]
    env: {A: b}
    pass_env: [PASSED]
    source: up
    memory: 1G
    timeout: 90s
    repeat: 2
    devices: 2
    network: true
  project: {project: repo, command: python -c "import mine", matrix: {lib: [1.0]}}
  conflict: {script: r.py, requires: [picky], matrix: {lib: [1.0]}}
  resolves: {resolve_only: true, matrix: {lib: [4.0]}}
"""


def stored_parts(document, again=()):
    """Return a run's content, in which fields that a release lacked have their defaults."""
    run = upgrade_run(Run.model_validate(document))
    measured = {"finished", "seconds", "peak_memory", "hardware", "files"}
    results = [
        result.model_dump(exclude={"cached", *(measured if is_new else ())})
        for result, is_new in zip_longest(run.results, again)
    ]
    return results, run.searches, run.texts


def test_a_study_run_and_bisected_by_the_first_release_is_answered_from_its_store(
    user, index, backend, released, monkeypatch
):
    monkeypatch.setenv("PASSED", "on")
    index.add_history("lib", [""] * 3 + ["1 / 0"] * 3)
    index.add("picky", "1", "2017-01-01", requires=["lib>=2"])
    for name, text in buildable_files("mine", "1", requires=["lib"]).items():
        user.write(f"repo/{name}", text)
    user.write("up/theirs.py", "")
    user.write("r.py", "print('metric: n=1'); import lib")
    user.write("matrix.yaml", STUDY)
    flags = ("--json", f"--backend={backend}", "--source=up=up")
    search = ("bisect", *flags, "--repro=plain", "--good=1.0", "--bad=6.0")
    released.cli("run", *flags)
    old_answer = json.loads(released.cli(*search))
    old_run = json.loads(released.cli("run", *flags, "--out=old"))
    assert len(old_run["searches"]) == 1

    for is_first in (True, False):  # while the entries move to their new keys, and after
        run = user.json("run", *flags, "--out=new")
        # That release did not see all that a failure depended on.
        again = [is_first and each["outcome"] == "reproduced" for each in old_run["results"]]
        assert [not each["cached"] for each in run["results"]] == again
        assert sum(again) == 2 * is_first
        assert stored_parts(run, again) == stored_parts(old_run, again)
        old_run = run
        answer = user.json(*search)
        assert all(x["cached"] for x in answer["probes"] if x["outcome"] == "pass" or not is_first)
        assert answer["summary"] == old_answer["summary"]
        old_run["searches"] = user.json("run", *flags, "--out=new")["searches"]
        assert len(old_run["searches"]) == 1
    old_logs, new_logs = (
        {log.relative_to(folder): log.read_text() for log in folder.rglob("*.log")}
        for folder in (user.folder / "old", user.folder / "new")
    )
    assert (new_logs, len(old_logs)) == (old_logs, 5)


def test_the_second_releases_passes_stay_and_its_failures_are_attempted_once_more(
    user, index, backend, tmp_path
):
    index.add_history("lib", ["", "1 / 0"])
    far = user.write("../far/word", "ok").resolve()
    user.write("../out/.keep", "")
    user.write("helper.py", "")
    code = "import glob, helper, os; glob.glob('*.py'); os.system('ls out'); open('../far/word')"
    code += f"; os.path.exists('{far}'); import lib"
    user.study(code, {"lib": "*"}, mounts=["../out:out:rw"])
    user.commit(".", {})
    (tmp_path / "second").mkdir()
    Release(tmp_path / "second", SECOND).cli("run", f"--backend={backend}", "--out=../old")
    for cached in ([True, False], [True, True]):
        results = user.run(backend=backend)
        assert [(x.outcome, x.cached) for x in results] == [
            *zip(["pass", "fail"], cached, strict=True)
        ]
    far.write_text("changed")
    assert not user.run(backend=backend)[0].cached


def test_what_the_first_release_could_misjudge_is_attempted_again_and_kept(user, index, released):
    user.write("data/rows", "")
    user.write("r.py", "print('metric: n=1')")
    user.write("globs.py", "import glob, json; [json.load(open(x)) for x in glob.glob('*.json')]")
    user.write("broken.json", "{")
    study = """
    repros:
      plain: {script: r.py}
      mounts: {script: r.py, mounts: [data]}
      bounds: {script: r.py, args: [other], bounds: {n: finite}}
      survives: {script: r.py, pass_after: 60}
      globs: {script: globs.py}
    """
    user.write("matrix.yaml", study)
    old = json.loads(released.cli("run", "--json", "--backend=venv"))
    assert [each["outcome"] for each in old["results"]] == ["pass"] * 5
    new = [(result.outcome, result.cached) for result in user.run()]
    assert new == [("pass", True), *[("pass", False)] * 3, ("fail", False)]
    assert all(result.cached for result in user.run())
    with closing(sqlite3.connect(user.folder / ".repromatrix/store.sqlite")) as connection:
        kept = connection.execute("SELECT count(*) FROM entries WHERE kind = 'StoredAttempt'")
        assert kept.fetchone() == (5,)


def test_dockerfiles_that_have_gained_lines_still_give_the_first_releases_text(
    user, index, released, monkeypatch
):
    for name in ("BASE_IMAGE", "CUDA_BASE_IMAGE"):
        monkeypatch.setenv(f"REPROMATRIX_{name}", "base:1")
    for name, text in (buildable_files("mine", "1") | {"fast.c": ""}).items():
        user.write(f"repo/{name}", text)
    user.study(project="repo", command="true", matrix={"cuda": ["cpu", "12"]})
    old = json.loads(released.cli("render", "--json", "--out=old"))["jobs"]
    new = user.json("render", "--out=new")["jobs"]
    old, new = ([(user.folder / x["dockerfile"]).read_text() for x in jobs] for jobs in (old, new))
    assert [" git " in text for text in old + new] == [False, False, True, True]
    assert list(map(format_1_attempts.dockerfile, new)) == old


@pytest.mark.docker
@pytest.mark.registry
def test_an_image_keeps_the_first_releases_key_though_it_may_use_conda_forge(
    user, index, engine, released, monkeypatch
):
    monkeypatch.setenv("REPROMATRIX_SOURCES", "index,conda-forge")
    user.study("", {"cuda": ["cpu", "12"]})
    # That release tagged an image with the key that its attempts were stored under.
    old = json.loads(released.cli("build", "--json", "--backend=docker"))["jobs"]
    released.cli("run", "--backend=docker", "--only=cuda=cpu", "--out=old")
    with open_study(Selection(), Execution(backend="docker"), Listener()) as opened:
        builds = [opened.evaluator.resolve(opened.evaluator.plan(x)).build for x in opened.jobs]
        found = [format_1_attempts.environment_key(opened.backend.identify(x)) for x in builds]
    assert [f"repromatrix:{key}" for key in found] == [each["environment"] for each in old]

    run = repromatrix.run(backend="docker", only="cuda=cpu", out="new")
    assert run.results[0].cached
    assert "conda.sh" in run.text(run.results[0], "dockerfile")


def test_a_lock_on_a_links_page_keeps_its_page(user, index, released, monkeypatch):
    index.add("jax", "0.4.20", "2023-11-02")
    index.add("jaxlib", "0.4.21", "2023-12-04")
    wheel = {"nocuda/jaxlib-0.4.20-py3-none-any.whl": wheel_bytes("jaxlib", "0.4.20")}
    index.add_page("jax_releases.html", wheel)
    monkeypatch.setenv("REPROMATRIX_JAX_ARCHIVE", f"{index.root}/archive")
    monkeypatch.setenv("REPROMATRIX_SOURCES", "index,jax-archive")
    user.study("import jaxlib", {"python": PYTHON, "jax": "0.4.20"})
    old = json.loads(released.cli("run", "--json", "--backend=venv"))
    assert "--find-links" in "".join(old["texts"].values())
    assert stored_parts(user.json("run", "--backend=venv")) == stored_parts(old)
    assert user.one(force=True).outcome == "pass"


def test_a_refreshed_lock_that_now_conflicts_does_not_bring_back_the_old_one(user, index, released):
    index.add("dep", "1")
    user.study("import dep", requirements=user.write("r.txt", "dep").name)
    released.cli("run", "--backend=venv")
    del index.projects["dep"]
    assert user.one(refresh=True).outcome == "install-failed"
    assert user.one().outcome == "install-failed"


def test_the_kept_files_of_format_1_open_whole(user):
    """These files were written by the first release. Add to them; never edit them."""
    (user.folder / ".repromatrix").mkdir()
    with closing(sqlite3.connect(user.folder / ".repromatrix/store.sqlite")) as connection:
        connection.executescript((FORMAT_1 / "store.sql").read_text())
        attempts = connection.execute("SELECT key FROM entries WHERE kind = 'StoredAttempt'")
        former_keys = [key for (key,) in attempts]
    store = Store(user.folder, pytest.fail)
    run = repromatrix.load_run(FORMAT_1 / "results.json")
    assert [result.outcome for result in run.results] == ["pass", "reproduced"]
    for result in run.results:
        pins = tuple(f"{name}=={result.cell['jax']}" for name in ("jax", "jaxlib"))
        target = Target("3.11", "x86_64-manylinux_2_35")
        as_of = result.as_of.astimezone(UTC)
        request = LockRequest(target, pins, as_of=as_of, exempt=("jax", "jaxlib"))
        assert store.get(keys.lock_key(request, None)).lock.versions == result.packages
    for key in former_keys:
        assert store.get(keys.Key("StoredAttempt", StoredAttempt, key)).observation
    assert (len(former_keys), store.searches()[0].summary.first_bad) == (5, "0.4.34")
    store.close()
    shutil.copy(FORMAT_1 / "matrix.yaml", user.folder)
    user.write("repro.py", "")
    assert load_study(user.folder).repros[0].spec.expect.type == "TypeError"


def test_keys_keep_their_values(user):
    """If this fails, users' stored results would be orphaned. See store/keys.py."""
    user.study(command=["go", "fast"], env={"A": "b"}, timeout=9)
    (repro,) = load_study(user.folder).repros
    job = Job(repro, Cell({"python": "3.11", "env:B": "unset", "cuda": "cpu"}), repro.environment)
    request = LockRequest(
        Target("3.11", "linux"), ("a==1",), as_of=datetime(2024, 1, 1, tzinfo=UTC)
    )
    attempt = attempt_key(job, keys.Identity("venv", "e"), None, 0)
    found = [
        keys.lock_key(request, None),
        keys.lock_key(replace(request, as_of=None), None),
        on_gpus(attempt, []),
        keys.search_key("r", "lib", job.cell, False),
    ]
    assert [key.digest for key in found] == [
        "2aca06aaf3d6e7d6cdd2e2c4",
        "30f17a4d207664b565addf4b",
        "58559e97de1696b487da153b",
        "f17334596214f0295fa4302e",
    ]


def test_a_revision_of_the_probe_voids_only_the_attempts_that_it_could_affect(user, index):
    index.add_history("lib", ["", "1 / 0"])
    user.study("import lib", {"lib": "*"})
    user.run()
    revisions.REVISIONS.append(lambda _, seen, __: bool(seen.exceptions))
    try:
        assert [result.cached for result in user.run()] == [True, False]
        assert [result.cached for result in user.run()] == [True, True]
    finally:
        revisions.REVISIONS.pop()


def test_a_metric_that_was_misread_is_measured_again(user, index, tmp_path):
    printed = {"sound": "n=1", "unreadable": "n=1 n=None", "large": f"n={2**63 + 1}"}
    user.write("r.py", "import sys; print('metric:', sys.argv[1])")
    repros = {name: {"script": "r.py", "args": [text]} for name, text in printed.items()}
    user.write("matrix.yaml", json.dumps({"repros": repros}))
    (tmp_path / "second").mkdir()
    Release(tmp_path / "second", SECOND).cli("run", "--backend=venv", "--out=../old")
    assert [(x.cached, x.metrics) for x in user.run()] == [
        (True, {"n": "1.0"}),
        (False, {}),
        (False, {"n": str(2**63 + 1)}),
    ]
