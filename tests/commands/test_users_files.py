"""Commands leave a user's files alone, export nothing private, and outlive their readers."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from repromatrix.errors import InputError
from rigs.index import buildable_files, wheel_bytes
from rigs.user_folder import PYTHON


@pytest.mark.parametrize(
    ("words", "name"),
    [
        (["run"], "index.html"),
        (["run"], "logs"),
        (["run"], f"logs/r/python-{PYTHON}_lib-1_cuda-cpu.log"),
        (["run"], "recommended/r.txt"),
        (["render"], f"dockerfiles/r/python-{PYTHON}_lib-1_cuda-cpu/Dockerfile"),
        (["bisect", "--package=lib"], "bisect-r.md"),
        (["blame", "--bad=lib=1"], "blame-r.md"),
    ],
)
def test_nothing_runs_if_a_users_file_would_be_replaced(user, index, words, name):
    index.add("lib", "1")
    user.study(f"open({str(user.folder / 'ran')!r}, 'w')", {"lib": "1"})
    mine = user.write(f"reports/{name}", "mine")
    assert f"{name}: would be replaced" in user.cli(*words, "--backend=venv", code=2).stderr
    assert (mine.read_text(), (user.folder / "ran").exists()) == ("mine", False)


def test_the_api_refuses_too(user, index):
    user.study("pass")
    user.write("site/index.html", "mine")
    with pytest.raises(InputError, match="did not write it"):
        user.run(out="site")


def test_a_folder_of_the_first_release_is_taken_over_around_a_users_files(user, index, released):
    index.add_history("lib", ["", "1 / 0"])
    user.study("import lib; print(1)", {"lib": "*", "cuda": ["cpu", "12"]})
    released.cli("run", "--backend=venv")
    released.cli("bisect", "--backend=venv", "--package=lib")
    build = next(user.folder.glob("reports/dockerfiles/r/*")).relative_to(user.folder)
    mine = [user.write(f"{folder}/notes.md", "mine") for folder in ("reports/logs/r", build)]
    user.run(out="reports", shard="1/4")
    user.run(out="reports")
    user.cli("bisect", "--backend=venv", "--package=lib")
    assert [path.read_text() for path in mine] == ["mine", "mine"]
    assert (user.folder / build / "Dockerfile").exists()


def test_a_build_folder_lacks_the_projects_secrets_and_is_written_twice(user, index):
    for name, text in (buildable_files("mine", "1") | {".env": "A=1"}).items():
        user.write(f"repo/{name}", text)
    user.study("import mine", project="repo")
    user.cli("render")
    assert "left out as private: .env" in user.cli("render").stdout
    (project,) = user.folder.glob("reports/dockerfiles/r/*/project")
    assert [(project / name).exists() for name in ("pyproject.toml", ".env")] == [True, False]


def test_render_knows_its_files_without_their_list_and_refuses_before_it_removes_any(user, index):
    (user.folder / "tool-1-py3-none-any.whl").write_bytes(wheel_bytes("tool", "1"))
    user.study("import tool", requires=["./tool-1-py3-none-any.whl"])
    user.cli("render")
    (user.folder / "reports/.repromatrix-files").unlink()
    user.cli("render")
    (direct,) = user.folder.glob("reports/dockerfiles/r/*/direct.txt")
    direct.write_text("mine")
    before = sorted(direct.parent.iterdir())
    assert "direct.txt: would be replaced" in user.cli("render", code=2).stderr
    assert sorted(direct.parent.iterdir()) == before


def test_an_export_leaves_out_a_file_of_gits_even_if_it_is_named(user, index):
    user.study("open('.git/HEAD')", files=[".git/HEAD"])
    user.commit(".", {})
    done = user.json("export", "--backend=venv", "--out=bug")
    assert (done["outcome"], done["left_out"]) == (
        "pass",
        {"work/.git": "it is the repository's history"},
    )
    assert not (user.folder / "bug/work/.git").exists()


def test_an_export_takes_private_files_only_when_asked_and_lists_its_own(user, index):
    names = [".env", "id_rsa", "local.cfg", "asked.cfg", "asked.key", "plain.txt"]
    user.study(f"print({[*names, 'alias.txt']})", files=["asked.cfg", "asked.key"])
    user.commit(".", dict.fromkeys(names, "x") | {".gitignore": "*.cfg\n"})
    (user.folder / "alias.txt").symlink_to("local.cfg")
    done = user.json("export", "--backend=venv", "--out=bug")
    bug = user.folder / "bug"
    assert done["left_out"] == {
        "work/.env": "it looks like a secret",
        "work/id_rsa": "it looks like a secret",
        "work/local.cfg": "git ignores it",
        "work/alias.txt": "git ignores it",
    }
    held = {str(path.relative_to(bug)) for path in bug.rglob("*") if path.is_file()}
    assert held == set(done["files"]) >= {"work/asked.cfg", "work/asked.key", "work/plain.txt"}
    assert not held & set(done["left_out"])
    assert all(name in (bug / "README.md").read_text() for name in [*held, *done["left_out"]])


def test_an_export_with_a_changed_file_does_not_claim_the_verdict(user, index):
    user.study("assert '@' in 'ssh://user:pass@host:22'")
    opening = user.cli("export", "--backend=venv", "--out=bug").stdout.splitlines()[0]
    assert "user:pass" not in (user.folder / "bug/work/r.py").read_text()
    for text in (opening, (user.folder / "bug/README.md").read_text().replace("*", "")):
        assert "pass with the original files" in text
        assert "its outcome may differ. Changed: work/r.py." in text


def test_an_export_runs_where_the_shim_of_its_python_is_not_active(user, index, tmp_path):
    user.study("print('ran')")
    user.cli("export", "--backend=venv", "--out=bug")
    shims, version = tmp_path / "pyenv/shims", tmp_path / f"pyenv/versions/{PYTHON}.0/bin"
    for folder in (shims, version):
        folder.mkdir(parents=True)
    (shims / f"python{PYTHON}").write_text("#!/bin/sh\nexit 127\n")
    (shims / f"python{PYTHON}").chmod(0o755)
    (version / f"python{PYTHON}").symlink_to(Path(sys.executable).resolve())
    variables = [f"PATH={shims}:{os.environ['PATH']}", f"PYENV_ROOT={shims.parent}"]
    assert subprocess.check_output(["env", *variables, "bug/run.sh"], text=True) == "ran\n"


def test_a_study_that_a_command_passes_over_is_named(user, index):
    user.study("pass", {"python": ["3.8"]})
    words = ("plan", "--backend=venv", "--only=python=3.8")
    said = user.cli(*words, "--", "python", "-V", code=2).stderr
    assert "matrix.yaml is not used" in said
    assert "with --python or --axis" in said
    assert "is not used" not in user.cli(*words).stderr


def test_an_export_keeps_its_program_lock_and_arguments(user, index, monkeypatch):
    monkeypatch.setenv("BACKEND", "tensorflow")
    monkeypatch.setenv("DTYPE", "float32")
    index.add("tensorflow", "2.0")
    code = "import tensorflow; float32 = 1\n"
    user.study(code, {"tensorflow": "2.0"}, pass_env=["BACKEND", "DTYPE"], args=["/home/alice/x"])
    assert "start.sh keeps a home" in user.cli("export", "--backend=venv", "--out=bug").stderr
    bug = user.folder / "bug"
    assert (bug / "work/r.py").read_text() == code
    assert (bug / "start.sh").read_text().endswith(" /home/alice/x\n")
    for name in ("requirements.txt", "packages.txt", "README.md"):
        assert "tensorflow==2.0" in (bug / name).read_text()


@pytest.mark.parametrize("closed", ["pipe", "descriptors"])
@pytest.mark.parametrize(("flag", "code"), [("--json", 0), ("--fail-on=pass", 1), ("-v", 0)])
def test_a_run_outlives_its_reader(user, index, closed, flag, code):
    user.study("pass")
    reading, writing = os.pipe()
    os.close(reading)
    close = (lambda: os.closerange(1, 3)) if closed == "descriptors" else None
    streams = {"stdout": writing, "stderr": subprocess.STDOUT, "preexec_fn": close}
    with user.start("run", "--backend=venv", flag, **streams) as process:
        os.close(writing)
    assert (process.returncode, (user.folder / "reports/index.html").exists()) == (code, True)


def test_an_export_holds_what_was_read_beside_and_above_the_script(user, index):
    user.write("data/rows.txt", "3")
    user.write("data/unread.txt", "private")
    user.write("data/api.token", "made-up")
    user.write("study/2.cfg", "4")
    code = "print(open('../data/rows.txt').read(), open(str(1 + 1) + '.c' + 'fg').read())"
    user.write(
        "study/r.py", f"{code}\nopen('../data/api.token'); import os; os.stat('../data/unread.txt')"
    )
    done = user.json("export", "study/r.py", "--backend=venv", "--out=bug")
    assert {x for x in done["files"] if x.startswith("work/")} == {
        "work/data/rows.txt",
        "work/study/2.cfg",
        "work/study/r.py",
    }
    assert done["left_out"] == {
        "work/data/api.token": "it looks like a secret",
        "../data/unread.txt": "the program only looked for it",
    }
    started = subprocess.run(["sh", "bug/start.sh"], capture_output=True, text=True)
    assert started.stdout == "3 4\n"


def test_an_export_asks_for_a_login_and_for_a_secret_inside_json(user, index):
    user.write("r.py", "import os, sys; print(os.environ['DB'], sys.argv[1])")
    words = ("--env=DB=db://ada:made-up-4711@db.invalid/x", "--", '{"api_key": "made-up-4712"}')
    user.cli("export", "r.py", "--backend=venv", "--out=bug", *words)
    assert "made-up" not in "".join(x.read_text() for x in user.folder.glob("bug/*") if x.is_file())
    variables = os.environ | {"SECRET_1": "bo:pw", "SECRET_2": "key"}
    said = subprocess.check_output(["sh", "bug/start.sh"], env=variables, text=True)
    assert said == 'db://bo:pw@db.invalid/x {"api_key": "key"}\n'
