"""What both backends must do alike."""

import uuid

import pytest

import repromatrix
from rigs.index import buildable_files
from rigs.needs import processes_with

pytestmark = pytest.mark.usefixtures("index")


def test_the_verdict_goes_by_the_signature(desk, index, backend):
    codes = [
        "",
        "raise TypeError('bad tangent 3')",
        "raise TypeError('else')",
        "raise SystemExit(1)",
    ]
    index.add_history("lib", codes)
    desk.study("import lib", {"lib": "*"}, expect={"type": "TypeError", "message": "bad tangent"})
    results = desk.run(backend=backend)
    assert [r.outcome for r in results] == ["pass", "reproduced", "fail", "fail"]
    assert [r.error and r.error.type for r in results] == [
        None,
        "TypeError",
        "TypeError",
        "ExitStatus",
    ]
    assert results[1].error.frame == "r.py:1"
    assert {(r.backend, r.device) for r in results} == {(backend, "cpu")}
    assert results[0].packages == {"lib": "1.0"}


def test_a_timeout_ends_a_tree_that_ignores_sigterm(desk, backend):
    marker = uuid.uuid4().hex
    desk.study(
        f"""
        import signal, subprocess, sys, time
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)", "{marker}"])
        print("started")
        time.sleep(600)
        """,
        timeout=2,
    )
    run = repromatrix.run(backend=backend)
    assert run.results[0].outcome == "timeout"
    assert "started" in run.text(run.results[0], "log")
    assert not processes_with(marker)


def test_a_segfault_is_a_failure_with_a_signal(desk, backend):
    desk.study("import ctypes; ctypes.string_at(0)")
    result = desk.one(backend=backend)
    assert (result.outcome, result.error.type) == ("fail", "SIGSEGV")
    desk.study("import ctypes; ctypes.string_at(0)", expect={"signal": "SEGV"})
    assert desk.one(backend=backend).outcome == "reproduced"


def test_a_detached_child_neither_holds_the_attempt_nor_outlives_it(desk, backend):
    marker = uuid.uuid4().hex
    desk.study(f"""
        import subprocess, sys
        sleeper = [sys.executable, "-c", "import time; time.sleep(600)", "{marker}"]
        subprocess.Popen(sleeper, start_new_session=True, env={{}})
        """)
    result = desk.one(backend=backend)
    assert (result.outcome, result.seconds < 30) == ("pass", True)
    assert not processes_with(marker)


def test_an_attempt_gets_a_clean_place_of_its_own(desk, backend, monkeypatch):
    for name in ("PYTHONPATH", "LD_LIBRARY_PATH", "JAX_PLATFORMS", "XLA_FLAGS", "WANTED"):
        monkeypatch.setenv(name, "/from-the-host")
    desk.study(
        """
        import os, pathlib, sys
        leaked = [name for name, value in os.environ.items() if "from-the-host" in value]
        assert leaked == ["WANTED"], leaked
        assert os.environ["TEXT"] == sys.argv[1] == "a b; $(c)"
        assert sys.stdin.read() == ""
        for folder in (pathlib.Path.home(), pathlib.Path.cwd()):
            (folder / "mark").open("x").close()
        """,
        env={"TEXT": "a b; $(c)"},
        args=["a b; $(c)"],
        pass_env=["WANTED"],
        repeat=2,
    )
    result = desk.one(backend=backend)
    assert (result.outcome, result.attempts) == ("pass", 2), result.reason
    assert not (desk.folder / "mark").exists()


def test_eating_memory_is_a_failure(desk, backend):
    desk.study("import time; hoard = b'x' * (600 << 20); time.sleep(30)", memory="200M")
    result = desk.one(backend=backend)
    assert (result.outcome, result.error.type) == ("fail", "OutOfMemory")


@pytest.mark.parametrize("pass_after", [1, "step 3"])
def test_a_trainer_is_stopped_and_passes_as_survived(desk, backend, pass_after):
    code = "import itertools, time\nfor n in itertools.count(): print('step', n); time.sleep(0.1)"
    desk.study(code, pass_after=pass_after)
    result = desk.one(backend=backend)
    assert (result.outcome, result.reason.split()[0]) == ("pass", "survived")


def test_a_project_runs_installed_in_a_writable_copy(desk, index, backend):
    index.add("dep", "1")
    for name, text in buildable_files("mine", "1", requires=["dep"]).items():
        desk.write(f"repo/{name}", text)
    desk.write("repo/data.txt", "kept")
    desk.write("repo/train.py", "import mine, dep; open('data.txt', 'r+').write('lost'); 1 / 0")
    desk.study(project="repo", command="python train.py", expect={"type": "ZeroDivisionError"})
    assert desk.one(backend=backend).outcome == "reproduced"
    assert (desk.folder / "repo/data.txt").read_text() == "kept"


def test_mounts_and_a_checkout_reach_the_program(desk, backend):
    desk.write("big/rows.txt", "3")
    desk.write("results/.keep", "")
    desk.write("data/.gitkeep", "")
    desk.write("upstream/theirs.py", "FACTOR = 2")
    code = "import theirs; open('out/n', 'w').write(open('data/rows.txt').read() * theirs.FACTOR)"
    desk.study(code, mounts=["big:data", "results:out:rw"], source="up")
    assert (
        desk.one(backend=backend).reason == "it needs a checkout; give --source up=PATH_OR_GIT_URL"
    )
    assert desk.one(backend=backend, source="up=upstream").outcome == "pass"
    assert (desk.folder / "results/n").read_text() == "33"


def test_shell_opens_the_cell(desk, index, backend):
    index.add_history("lib", ["", ""])
    desk.study("import lib; print('has', lib.VERSION)", {"lib": "*"})
    assert "--only lib=1.0" in desk.cli("shell", "--backend", backend, code=2).stderr
    flags = ("--backend", backend, "--only", "lib=2.0", "-c", "python r.py; exit 7")
    assert desk.cli("shell", *flags, code=7).stdout == "has 2.0\n"
