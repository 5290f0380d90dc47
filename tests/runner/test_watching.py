"""What the kernel shows of an attempt decides when its result is reused, and what it may change."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from repromatrix.inputs import working_copy
from repromatrix.runner import attempts
from repromatrix.runner.attempt_folder import AttemptFolder
from rigs.kernel import LISTENER, NAMESPACES, refusing, run_refusing

pytestmark = pytest.mark.usefixtures("index")
VANDAL = """
import os, shutil, subprocess
assert open("data/train.txt").read() == "precious"
os.makedirs("data/runs", exist_ok=True)
for harm in (
    lambda: open("data/train.txt", "w"),
    lambda: open("data/train.txt", "r+").write("x"),
    lambda: os.truncate("data/train.txt", 0),
    lambda: (os.link("data/train.txt", "mine"), open("mine", "a").write("x")),
    lambda: open("data/new", "a"),
    lambda: os.rename("data/train.txt", "data/other.txt"),
    lambda: shutil.rmtree("data/runs"),
    lambda: subprocess.run("cd data && rm -rf * && echo x >runs/best.pt", shell=True),
):
    try:
        harm()
    except OSError:
        pass
"""


def contents(folder):
    return {str(x.relative_to(folder)): x.read_text() for x in folder.rglob("*") if x.is_file()}


def seen(results):
    return [(result.outcome, result.cached) for result in results]


@pytest.fixture
def data(user):
    user.write("../data/train.txt", "precious")
    return user.write("../data/runs/best.pt", "precious").parents[1]


@pytest.mark.parametrize("refused", [(), (LISTENER,), (LISTENER, NAMESPACES)])
def test_a_mount_without_rw_cannot_be_changed_whatever_the_kernel_allows(user, data, refused):
    before = contents(data)
    user.study(VANDAL, mounts=["../data:data"])
    assert seen(run_refusing(user, *refused)) == [("pass", False)]
    assert contents(data) == before


def test_a_mount_refuses_as_a_read_only_disk_does_also_in_a_shell(user, data):
    user.study("import os; os.fchmod(os.open('data/train.txt', 0), 0)", mounts=["../data:data"])
    assert "Read-only file system" in user.one().reason
    said = user.cli(
        "shell", "--backend=venv", "-c", "cat ../data/runs/*; rm data/train.txt", code=1
    )
    assert (said.stdout, "Read-only file system" in said.stderr) == ("precious", True)
    assert os.access(data / "train.txt", os.R_OK)


def test_a_neighbour_is_listed_but_copied_only_if_opened_and_is_never_changed(user, data, backend):
    user.write("../data/mail", "private")
    code = """
    import os, subprocess
    assert sorted(os.listdir("../data")) == ["mail", "runs", "train.txt"]
    assert os.path.getsize("../data/mail") == 7
    open("../data/train.txt", "a").write("!")
    assert open("../data/train.txt").read() == "precious!"
    os.remove("../data/runs/best.pt")
    assert os.listdir("../data/runs") == []
    assert os.stat("../data/mail").st_blocks == 0
    """
    before = contents(data)
    user.study(code)
    result = user.one(backend=backend)
    assert result.outcome == "pass", result.reason
    assert contents(data) == before


def test_a_file_beyond_the_first_copy_costs_no_restart(user, monkeypatch):
    monkeypatch.setattr(working_copy, "FIRST_ENTRIES", 10)
    for number in range(50):
        user.write(f"set/{number}/x", str(number))
    starts = user.write("../starts", "").resolve()
    code = "assert sum(int(open(f'set/{n}/x').read()) for n in range(50)) == 1225"
    user.study(f"open('{starts}', 'a').write('.')\n{code}")
    assert seen([user.one(), user.one()]) == [("pass", False), ("pass", True)]
    assert starts.read_text() == "."


def test_a_moved_study_depends_on_its_new_neighbours(user, data, tmp_path):
    user.study("assert open('../data/train.txt').read() == 'precious'")
    user.one()
    for name, text, expected in (("a", "precious", ("pass", True)), ("b", "no", ("fail", False))):
        shutil.copytree(user.folder, tmp_path / name / "study")
        user.write(f"../{name}/data/train.txt", text)
        assert seen([user.one(target=tmp_path / name / "study")]) == [expected]


@pytest.mark.parametrize("command", [["sh", "-c", "tool"], ["tool"]])
def test_a_program_that_appears_or_becomes_executable_is_noticed(user, command):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        tool = Path(folder, "tool")
        user.study(command=command, env={"PATH": f"{folder}:/usr/bin:/bin"})
        assert seen([user.one(), user.one()]) == [("fail", False), ("fail", True)]
        tool.write_text("#!/bin/sh\n")
        assert seen([user.one()]) == [("fail", False)]
        tool.chmod(0o755)
        assert seen([user.one(), user.one()]) == [("pass", False), ("pass", True)]


def test_a_change_to_an_existing_environments_own_programs_is_noticed(user):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "env"], check=True)
    user.write("env/share/word", "ok")
    user.study("import sys; assert open(sys.prefix + '/share/word').read() == 'ok'")
    assert seen(user.one(in_env="env") for _ in range(2)) == [("pass", False), ("pass", True)]
    user.write("env/share/word", "broken")
    assert user.one(in_env="env").outcome == "fail"


def test_outputs_are_no_inputs(user, backend):
    user.write("../out/log", "")
    code = """
    import os
    open(os.path.realpath("out/log"), "a").write("x")
    open("out/last.tmp", "w").write("x")
    os.replace("out/last.tmp", "out/last")
    open("out/last").read()
    """
    user.study(code, mounts=["../out:out:rw"])
    assert [user.one(backend=backend).cached for _ in range(2)] == [False, True]


def test_a_file_that_is_appended_to_and_then_read_is_an_input(user):
    user.write("../out/count", "")
    code = "open('out/count', 'a').write('.'); assert open('out/count').read() == '.'"
    user.study(code, mounts=["../out:out:rw"])
    assert [user.one().outcome for _ in range(2)] == ["pass", "fail"]


def test_temporary_files_are_the_attempts_own_however_long_the_caches_path(user, monkeypatch):
    monkeypatch.setenv("REPROMATRIX_CACHE", str(user.folder.parent / ("long" * 20)))
    user.study("""
        import multiprocessing, os, tempfile
        assert os.listdir(tempfile.gettempdir()) == []
        multiprocessing.Manager().list()
        1 / 0
        """)
    results = [user.one() for _ in range(2)]
    assert [(x.error.type, x.cached) for x in results] == [
        ("ZeroDivisionError", False),
        ("ZeroDivisionError", True),
    ]


def test_a_failure_that_involved_the_network_is_not_final_and_a_pass_is(user, index):
    user.study(f"import urllib.request; urllib.request.urlopen('{index.url}/lib/')", network=True)
    assert seen([user.one(), user.one()]) == [("fail", False)] * 2
    index.add("lib", "1")
    assert seen([user.one(), user.one()]) == [("pass", False), ("pass", True)]


def test_with_no_listener_a_result_serves_only_its_command_and_the_resumption(user):
    go_on = user.write("../out/.keep", "").with_name("go")
    user.write("quick.py", "")
    user.write("slow.py", "import os, time\nwhile not os.path.exists('out/go'): time.sleep(0.05)")
    study = "repros: {a: {script: quick.py}, b: {script: slow.py, mounts: ['../out:out:rw']}}"
    user.write("matrix.yaml", study)
    with user.start("run", "--backend=venv", "-j2", preexec_fn=refusing(LISTENER)) as process:
        next(line for line in process.stderr if ": pass" in line)
        process.send_signal(signal.SIGINT)
        process.communicate()
    go_on.touch()
    assert seen(run_refusing(user, LISTENER)) == [("pass", True), ("pass", False)]
    assert seen(run_refusing(user, LISTENER)) == [("pass", False)] * 2


@pytest.mark.parametrize(
    ("refused", "code", "remedy"),
    [
        ((LISTENER,), "open('../data/train.txt', 'w')", "`:rw`"),
        ((LISTENER, NAMESPACES), "open('../data/train.txt')", "`files`"),
    ],
)
def test_with_no_listener_our_own_limit_is_not_the_programs_failure(
    user, data, refused, code, remedy
):
    user.study(code)
    (result,) = run_refusing(user, *refused)
    assert (result.outcome, remedy in result.reason) == ("not-run", True)
    assert (data / "train.txt").read_text() == "precious"
    user.study(code, files=["../data/train.txt"])
    assert seen(run_refusing(user, *refused)) == [("pass", False)]


@pytest.mark.docker
def test_an_unwatched_container_depends_on_all_of_its_copy(user, engine, monkeypatch):
    def unwatched(*args, watch):
        return AttemptFolder(*args, watch=False)

    monkeypatch.setattr(attempts, "AttemptFolder", unwatched)
    user.study("")
    assert [user.one(backend="docker").cached for _ in range(2)] == [False, True]
    user.write("notes.txt", "")
    assert not user.one(backend="docker").cached


def test_with_no_listener_neighbours_are_there_as_they_are(user, data):
    user.study(command=["sh", "-c", "test $(find ../data -type f | wc -l) = 2"])
    assert seen(run_refusing(user, LISTENER)) == [("pass", False)]


def test_doctor_says_so_only_where_there_is_no_listener(user):
    for refused in ((), (LISTENER,)):
        with user.start("doctor", preexec_fn=refusing(*refused)) as process:
            assert ("results are not reused" in " ".join(process.communicate()[0].split())) == bool(
                refused
            )


def test_a_timer_that_interrupts_watched_calls_causes_no_failure(user):
    user.study("""
        import os, signal
        signal.signal(signal.SIGALRM, lambda *_: None)
        signal.setitimer(signal.ITIMER_REAL, 0.0001, 0.0001)
        for _ in range(20_000):
            os.stat("r.py")
        signal.setitimer(signal.ITIMER_REAL, 0)
        """)
    assert user.one().outcome == "pass"


@pytest.mark.parametrize("worktree", [False, True])
def test_git_answers_as_by_hand_and_changes_only_its_copy(user, worktree):
    commit = user.commit("repo", {"app/r.py": ""})
    user.git("repo", "tag", "v1")
    user.git("repo", "worktree", "add", "../linked")
    line = "git rev-parse HEAD >said && git describe --tags --dirty >>said && git tag mine"
    line += " && { git worktree repair; true; }"
    check = f"assert open('said').read().split() == ['{commit}', 'v1']"
    folder = "linked/app" if worktree else "repo/app"
    user.study(project=folder, command=["sh", "-c", f'{line} && python -c "{check}"'])
    assert seen([user.one(), user.one()]) == [("pass", False), ("pass", True)]
    assert user.git("linked", "tag") == "v1"


@pytest.mark.parametrize(
    "quoting",
    [
        "try: print('Epoch', gone)\nexcept NameError: traceback.print_exc()",
        "try: raise ValueError('Ep' + 'och is negative')\nexcept ValueError: traceback.print_exc()",
        "warnings.warn('old') or len('Epoch')",
        'print(\'[rank0]:   File "r.py", line 2, in f\\n[rank0]:     print("Epoch")\')',
    ],
)
def test_pass_after_waits_for_the_programs_own_words(user, quoting):
    head = "import sys, time, traceback, warnings\n"
    user.study(f"{head}{quoting}\ntime.sleep(0.5)\nsys.exit(1)", pass_after="Epoch")
    assert user.one().outcome == "fail"
    user.study(f"{head}{quoting}\nprint(end='Epoch 1')\ntime.sleep(60)", pass_after="Epoch")
    assert user.one().outcome == "pass"


def test_workers_that_come_and_go_hold_their_parents_memory_once(user):
    code = """
    import os, time
    shared, end = b"x" * (150 << 20), time.time() + 4
    while time.time() < end:
        for pid in [os.fork() or os._exit(time.sleep(0.02) or 0) for _ in range(8)]:
            os.waitpid(pid, 0)
    """
    user.study(code, memory="250M")
    assert user.one().outcome == "pass"
