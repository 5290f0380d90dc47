"""What every backend must do alike, on every engine."""

import uuid

import pytest

import repromatrix
from rigs.index import buildable_files
from rigs.needs import processes_with

pytestmark = pytest.mark.usefixtures("index")


DOCKER = pytest.param("docker", marks=pytest.mark.docker)
PODMAN = [pytest.mark.docker, pytest.mark.xdist_group("podman")]
# Podman is slow to start a container, and these test the supervisor, which is the same in each.
of_the_supervisor = pytest.mark.parametrize(
    "backend",
    ["venv", "apptainer", DOCKER, pytest.param("podman", marks=[*PODMAN, pytest.mark.heavy])],
    indirect=True,
)


@pytest.fixture(params=["venv", "apptainer", DOCKER, pytest.param("podman", marks=PODMAN)])
def backend(request):
    if request.param == "venv":
        return "venv"
    request.getfixturevalue("engine" if request.param == "docker" else request.param)
    return "docker" if request.param == "podman" else request.param


def test_the_verdict_goes_by_the_signature(user, index, backend):
    codes = [
        "",
        "raise TypeError('bad tangent 3')",
        "raise TypeError('else')",
        "raise SystemExit(1)",
    ]
    index.add_history("lib", codes)
    user.study("import lib", {"lib": "*"}, expect={"type": "TypeError", "message": "bad tangent"})
    results = user.run(backend=backend)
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


@of_the_supervisor
def test_a_timeout_ends_a_tree_that_ignores_sigterm(user, backend):
    marker = uuid.uuid4().hex
    user.study(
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


@of_the_supervisor
def test_a_segfault_is_a_failure_with_a_signal(user, backend):
    user.study("import ctypes; ctypes.string_at(0)")
    result = user.one(backend=backend)
    assert (result.outcome, result.error.type) == ("fail", "SIGSEGV")
    user.study("import ctypes; ctypes.string_at(0)", expect={"signal": "SEGV"})
    assert user.one(backend=backend).outcome == "reproduced"


@of_the_supervisor
def test_a_detached_child_neither_holds_the_attempt_nor_outlives_it(user, backend):
    marker = uuid.uuid4().hex
    user.study(f"""
        import subprocess, sys
        sleeper = [sys.executable, "-c", "import time; time.sleep(600)", "{marker}"]
        subprocess.Popen(sleeper, start_new_session=True, env={{}})
        """)
    result = user.one(backend=backend)
    assert (result.outcome, result.seconds < 30) == ("pass", True)
    assert not processes_with(marker)


def test_an_attempt_gets_a_clean_place_of_its_own(user, backend, monkeypatch):
    for name in ("PYTHONPATH", "LD_LIBRARY_PATH", "JAX_PLATFORMS", "XLA_FLAGS", "WANTED"):
        monkeypatch.setenv(name, "/from-the-host")
    user.study(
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
    result = user.one(backend=backend)
    assert (result.outcome, result.attempts) == ("pass", 2), result.reason
    assert not (user.folder / "mark").exists()


def test_eating_memory_is_a_failure(user, backend):
    user.study("import time; hoard = b'x' * (600 << 20); time.sleep(30)", memory="200M")
    result = user.one(backend=backend)
    assert (result.outcome, result.error.type) == ("fail", "OutOfMemory")


@pytest.mark.parametrize("pass_after", [1, "step 3"])
@of_the_supervisor
def test_a_trainer_is_stopped_and_passes_as_survived(user, backend, pass_after):
    code = "import itertools, time\nfor n in itertools.count(): print('step', n); time.sleep(0.1)"
    user.study(code, pass_after=pass_after)
    result = user.one(backend=backend)
    assert (result.outcome, result.reason.split()[0]) == ("pass", "survived")


def test_a_project_runs_installed_in_a_writable_copy(user, index, backend):
    index.add("dep", "1")
    for name, text in buildable_files("mine", "1", requires=["dep"]).items():
        user.write(f"repo/{name}", text)
    user.write("repo/data.txt", "kept")
    user.write("repo/train.py", "import mine, dep; open('data.txt', 'r+').write('lost'); 1 / 0")
    user.study(project="repo", command="python train.py", expect={"type": "ZeroDivisionError"})
    assert user.one(backend=backend).outcome == "reproduced"
    assert (user.folder / "repo/data.txt").read_text() == "kept"


def test_mounts_and_a_checkout_reach_the_program(user, backend):
    user.write("big/rows.txt", "3")
    user.write("results/.keep", "")
    user.write("data/.gitkeep", "")
    user.write("upstream/theirs.py", "FACTOR = 2")
    code = "import theirs; open('out/n', 'w').write(open('data/rows.txt').read() * theirs.FACTOR)"
    user.study(code, mounts=["big:data", "results:out:rw"], source="up")
    assert (
        user.one(backend=backend).reason == "it needs a checkout; give --source up=PATH_OR_GIT_URL"
    )
    assert user.one(backend=backend, source="up=upstream").outcome == "pass"
    assert (user.folder / "results/n").read_text() == "33"


def test_shell_opens_the_cell(user, index, backend):
    index.add_history("lib", ["", ""])
    user.study("import lib; print('has', lib.VERSION)", {"lib": "*"})
    assert "--only lib=1.0" in user.cli("shell", "--backend", backend, code=2).stderr
    flags = ("--backend", backend, "--only", "lib=2.0", "-c", "python r.py; exit 7")
    assert user.cli("shell", *flags, code=7).stdout == "has 2.0\n"


def test_a_mount_without_rw_cannot_be_written(user, backend):
    rows = user.write("../big/rows.txt", "precious")
    (user.folder / "data").symlink_to("../big")
    user.study("open('data/rows.txt', 'w')", mounts=["../big:data"])
    assert "Read-only file system" in user.one(backend=backend).reason
    assert rows.read_text() == "precious"


@of_the_supervisor
def test_what_native_code_looked_for_above_is_fetched_and_counts(user, backend):
    user.study(command=["sh", "-c", "grep -q ok ../shared/word"])
    assert user.one(backend=backend).outcome == "fail"
    user.write("../shared/word", "ok")
    again = [user.one(backend=backend) for _ in range(2)]
    assert [(each.outcome, each.cached) for each in again] == [("pass", False), ("pass", True)]


@of_the_supervisor
def test_git_answers(user, backend):
    commit = user.commit(".", {})
    user.git(".", "tag", "v1")
    line = f"git rev-parse HEAD | grep {commit} && git describe --tags --dirty | grep -x v1"
    user.study(command=["sh", "-c", line])
    result = user.one(backend=backend)
    assert result.outcome == "pass", result.reason
