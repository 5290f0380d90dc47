"""What `revive` leaves behind, and how it takes its arguments."""

import json
import os
import shutil
import subprocess

import pytest

import repromatrix
from repromatrix.errors import InputError
from rigs.index import buildable_files
from rigs.user_folder import PYTHON

TRAIN = ("--backend=venv", "--", "python", "train.py")


@pytest.fixture
def old(user, index, monkeypatch):
    index.add_history("lib", ["old = 1", "old = 1", ""])
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2021-06-01T12:00:00Z")
    user.commit(".", {"train.py": "import lib; print(lib.old)", "requirements.txt": "lib"})


def test_the_study_is_one_that_run_bisect_and_export_take(user, old):
    answer = user.json("revive", *TRAIN)
    assert answer.keys() >= {"revived", "python", "as_of", "packages", "changes", "attempts"}
    assert answer["files"] == {"study": "matrix.yaml", "lock": "reports/revive-user.txt"}
    assert "lib==2.0 \\\n    --hash=sha256:" in (user.folder / answer["files"]["lock"]).read_text()
    assert user.git(".", "status", "--short").split() == ["??", "matrix.yaml", "??", "reports/"]

    (result,) = user.json("run", "--backend=venv")["results"]
    assert (result["outcome"], result["cached"], result["packages"]) == (
        "pass",
        True,
        {"lib": "2.0"},
    )
    found = user.json("bisect", "--backend=venv", "--package=lib", "--good=1.0", "--bad=3.0")
    assert found["first_bad"] == "3.0"
    user.cli("export", "--backend=venv", "--out=bug")
    assert "lib==2.0" in (user.folder / "bug/requirements.txt").read_text()
    assert (user.folder / answer["files"]["lock"]).exists()


def test_a_study_is_replaced_only_if_it_is_ours_and_unedited(user, old):
    user.json("revive", *TRAIN)
    again = user.json("revive", *TRAIN)
    assert again["files"]["study"] == "matrix.yaml"
    assert all(each["cached"] for each in again["tried"])

    edited = (user.folder / "matrix.yaml").read_text() + "title: mine\n"
    user.write("matrix.yaml", edited)
    assert user.json("revive", *TRAIN)["files"]["study"] == "revived.yaml"
    assert (user.folder / "matrix.yaml").read_text() == edited


def test_the_printed_command_runs_it_in_the_environment_that_is_left(user, index):
    index.add("six", "1.0")
    user.write("repo/tools/__init__.py", "import six; WORD = 'first'")
    user.write("repo/examples/demo.py", "import tools; print(tools.WORD)")
    done = user.cli("revive", "repo", "--venv=env", *TRAIN[:3], "examples/demo.py")
    user.write("repo/tools/__init__.py", "import six; WORD = 'edited'")
    command = done.stdout.splitlines()[-1]
    ran = subprocess.run(["bash", "-c", command], capture_output=True, text=True)
    assert ran.stdout == "edited\n", ran.stderr


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ((), "say what to run"),
        (("nowhere", *TRAIN), "nowhere: there is no such folder"),
        (("--", "python", "trian.py"), "there is no trian.py"),
        (("--budget=soon", *TRAIN), "--budget: 'soon' is not a time"),
        (("--max-attempts=0", *TRAIN), "--max-attempts: give 1 or more"),
        (("--venv=.", *TRAIN), "--venv"),
        (("--axis=lib=1.0,2.0", *TRAIN), "one value"),
        (("--exclude=python=3.9", *TRAIN), "--exclude python=3.9"),
    ],
)
def test_a_mistake_is_refused_before_anything_runs(user, old, words, said):
    assert said in user.cli("revive", *words, code=2).stderr
    assert not (user.folder / "matrix.yaml").exists()


def test_the_flags_hold_in_the_attempts_and_in_the_study(user, index):
    index.add("tool", "1", "2019-01-01")
    index.add("tool", "2", "2020-01-01")
    index.add("unwanted", "1")
    index.add_history("base", ["", ""])
    build = "import tool; assert tool.VERSION == '1'"
    index.add_source("lib", "1.0", build_requires=["tool"], build_code=build)
    index.add("other", "1.0", requires=["unwanted", "base>=2"])
    user.write("requirements.txt", "lib\nother\n")
    user.write("train.py", "import lib; print('metric: loss=1')")
    answer = repromatrix.revive(
        command=["python", "train.py"],
        backend="venv",
        build_constraint=["tool<2"],
        override=["base==1.0"],
        exclude=["unwanted"],
        bound=["loss<=2"],
        repeat=2,
    )
    assert (answer.revived, answer.changes) == (True, [])
    assert answer.packages == {"base": "1.0", "lib": "1.0", "other": "1.0"}
    result = user.one()
    assert (result.outcome, result.cached, result.attempts) == ("pass", True, 2)
    assert result.build_tools == {"lib": {"tool": "1"}}
    assert "max: 2" in (user.folder / "matrix.yaml").read_text()


def test_an_extra_is_installed_and_only_the_others_are_said_to_be_left_out(user, index):
    index.add("plots", "1.0")
    index.add("sphinx", "1.0")
    files = buildable_files("mine", "1")
    files["pyproject.toml"] += """
        [project]
        name = "mine"
        version = "1"
        optional-dependencies = {viz = ["plots"], doc = ["sphinx"]}
    """
    for name, text in (files | {"train.py": "import mine"}).items():
        user.write(name, text)
    answer = repromatrix.revive(command=["python", "train.py"], backend="venv", extra=["viz"])
    assert answer.packages == {"plots": "1.0"}
    (left_out,) = (sentence for sentence in answer.used if "left out" in sentence)
    assert "doc" in left_out


def test_a_requirement_that_would_break_a_study_is_left_out(user, index):
    for name, text in buildable_files("mine", "1").items():
        user.write(name, text)
    user.write("requirements.txt", "this is no requirement\n")
    user.write("train.py", "import mine")
    answer = user.json("revive", *TRAIN)
    assert (answer["revived"], "this is no requirement" in json.dumps(answer["used"])) == (
        True,
        True,
    )


@pytest.mark.registry
def test_a_small_repository_with_real_jax_is_revived(user, monkeypatch):
    program = """
        import jax
        import jax.numpy as jnp
        import yaml
        from jax.config import config

        config.update("jax_enable_x64", yaml.safe_load("true"))
        print("loss", jax.grad(lambda x: jnp.sum(x**2))(jnp.ones(2)).dtype)
    """
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2024-07-01T12:00:00Z")
    user.commit(".", {"train.py": program, "requirements.txt": "jax[cuda12]>=0.4\n"})
    answer = user.json("revive", "--venv=.venv", *TRAIN)
    assert (answer["packages"]["jax"], answer["python"]) == ("0.4.24", "3.11")
    added, dated = answer["changes"]
    assert added["change"] == "add pyyaml" and "jax.config" in dated["because"]
    assert not any(name.startswith("nvidia") for name in answer["packages"])
    ran = subprocess.run([".venv/bin/python", "train.py"], capture_output=True, text=True)
    assert ran.stdout == "loss float64\n", ran.stderr


@pytest.mark.docker
def test_a_package_is_revived_in_containers(user, old, engine):
    for name, text in buildable_files("mine", "1").items():
        user.write(name, text)
    user.write("train.py", "import lib, mine; print(lib.old)")
    answer = user.json("revive", "--backend=docker", f"--python={PYTHON}", *TRAIN[1:])
    assert answer["packages"] == {"lib": "2.0"}


def test_a_clone_with_only_the_study_and_the_lock_is_revived_again(user, old):
    def revive():
        shutil.rmtree(user.folder / ".repromatrix", ignore_errors=True)
        (user.folder / "reports/.repromatrix-files").unlink(missing_ok=True)
        return repromatrix.revive(command=["python", "train.py"], backend="venv")

    lock = user.folder / revive().files["lock"]
    text = lock.read_text()
    assert revive().files["study"] == "matrix.yaml"
    header, _, *pins = text.splitlines(keepends=True)
    lock.write_text("".join([header, *pins]))
    assert revive().revived and lock.read_text() == text
    lock.write_text(text.replace("lib==2.0", "lib==1.0"))
    with pytest.raises(InputError, match="changed since"):
        revive()


def test_no_secret_is_written_or_printed_and_both_ways_to_run_it_work(user, index, monkeypatch):
    secrets = {"API_TOKEN": "tok-4711", "PASSWORD": "it's 0815", "URL_CREDENTIALS": "ada:pw-2718"}
    user.write(
        "train.py",
        """
        import os, sys
        assert os.environ["MODE"] == "a b" and os.environ["API_TOKEN"].endswith("11")
        assert sys.argv[2].endswith("15") and sys.argv[3].endswith("18@host/x")
        """,
    )
    given = ("--env=API_TOKEN=tok-4711", "--env=MODE=a b", "--venv=.venv", *TRAIN)
    done = user.cli("revive", *given, "--password", "it's 0815", "--db=pg://ada:pw-2718@host/x")
    said = done.stdout + done.stderr + (user.folder / "matrix.yaml").read_text()
    assert not [part for part in ("tok-4711", "0815", "pw-2718") if part in said]
    assert f"Export {', '.join(secrets)}" in done.stdout
    subprocess.run(
        ["bash", "-c", done.stdout.splitlines()[-1]], env=os.environ | secrets, check=True
    )
    for name, value in secrets.items():
        monkeypatch.setenv(name, value)
    assert user.one().outcome == "pass"


def test_a_folder_whose_name_is_not_utf_8_is_revived(user, index):
    name = os.fsdecode(b"d\xe9p")
    user.write(f"{name}/train.py", "")
    assert user.json("revive", name, *TRAIN)["files"]["study"] == f"{name}/matrix.yaml"
