import json
import subprocess

import pytest

from repromatrix.doctor.environment import check_packages
from repromatrix.package_lists import parse_package_list
from rigs.user_folder import PYTHON


def test_init_overwrites_nothing(user):
    user.write("noxfile.py", "# mine")
    assert "noxfile.py exists" in user.cli("init").stderr
    assert (user.folder / "noxfile.py").read_text() == "# mine"
    assert "exists already" in user.cli("init", code=2).stderr
    # Only the workflow can be added to a study, and no other flag may be dropped in silence.
    assert "exists already" in user.cli("init", "--github", "--package=lib", code=2).stderr


def test_init_from_a_pasted_list_studies_the_releases_around_it(user, index):
    index.add_history("lib", ["", "", "", "1 / 0", "1 / 0", "", ""])
    index.add("dep", "1", "2017-01-01")
    user.write("list.txt", "$ pip list\nPackage Version\n------- -------\ndep     1\nLib     4.0\n")
    user.write("my bug.py", "import lib, dep as other")
    user.cli("init", "study", "--from=list.txt", "--script=my bug.py", "--package=lib")
    found = [(r.repro, r.cell["lib"], r.outcome) for r in user.run(target="study")]
    assert found == [
        ("as-reported", "4.0", "fail"),
        *zip(
            ["nearby"] * 5,
            ["2.0", "3.0", "4.0", "5.0", "6.0"],
            ["pass", "pass", "fail", "fail", "pass"],
            strict=True,
        ),
    ]


def test_init_takes_the_cuda_axis_from_a_local_tag(user, index):
    user.write("freeze.txt", "jax==0.4.19\njaxlib==0.4.19+cuda12.cudnn89\n-e /src/mine\n")
    assert "/src/mine" in user.cli("init", "--from=freeze.txt").stderr
    assert "cuda: [cpu, 12]" in (user.folder / "matrix.yaml").read_text()


@pytest.mark.parametrize(
    ("listed", "finding", "fix"),
    [
        ("jax==0.4.25 jaxlib==0.4.25 numpy==2.0.0", "does not work with numpy 2.0.0", "numpy<2"),
        ("jax==0.4.20 jaxlib==0.4.23", "newer than jax", "jaxlib==0.4.20"),
        ("jax==0.4.28 jaxlib==0.4.23", "needs jaxlib ≥ 0.4.27", "jaxlib==0.4.28"),
        ("jax==0.4.8", "needs a jaxlib", "jaxlib==0.4.7"),
        ("jax==0.4.35 jaxlib==0.4.34 jax-cuda12-plugin==0.4.35", "differs from jaxlib", "==0.4.34"),
        (
            "jax==0.4.19 jaxlib==0.4.19+cuda12.cudnn89 nvidia-cudnn-cu12==9.1.0.70",
            "cuDNN 8.9.4",
            "<9",
        ),
        (
            "jax==0.4.19 jaxlib==0.4.19+cuda12.cudnn89 nvidia-cublas-cu11==11.11.3.6",
            "CUDA 11 (",
            "one major",
        ),
    ],
)
def test_known_bad_mixes_are_flagged_with_their_fix(listed, finding, fix):
    (check,) = check_packages(parse_package_list(listed.replace(" ", "\n"), "list"))
    assert (check.status, finding in check.finding, fix in check.fix) == ("problem", True, True)


def test_a_sound_list_passes_and_asks_no_server(user, index):
    user.write("freeze.txt", "jax==0.4.37\njaxlib==0.4.36\nnumpy==2.1.0\n")
    assert [each["status"] for each in user.json("doctor", "--from=freeze.txt")["findings"]] == [
        "ok"
    ]
    assert not index.requests


def test_every_finding_on_the_host_comes_with_its_fix(user, index, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{user.folder}/absent")
    index.down = 500
    findings = user.json("doctor")["findings"]
    assert {each["subject"] for each in findings} == {
        "engine",
        "driver",
        "pythons",
        "sources",
        "disk",
    }
    assert all(each["fix"] for each in findings if each["status"] != "ok")
    assert any(each["status"] == "problem" and "index" in each["finding"] for each in findings)
    assert any(PYTHON in each["finding"] for each in findings)
    assert "no program" in user.cli("doctor", "--python=absent", code=2).stderr


def test_the_lines_that_were_taken_need_no_fix(user, index):
    user.write("issue.txt", "It crashes on Python 3.10, with:\n\njax==0.4.37\njaxlib==0.4.36\n")
    findings = user.json("doctor", "--from=issue.txt")["findings"]
    assert [bool(x["fix"]) for x in findings if "taken from" in x["finding"]] == [False, False]
    user.write("freeze.txt", "jax==0.4.37\njaxlib==0.4.36\n-e /src/mine\n")
    assert "fix: check it by hand" in user.cli("doctor", "--from=freeze.txt").stdout


def test_init_and_blame_read_standard_input(user, index):
    def piped(*words):
        with user.start(*words, stdin=subprocess.PIPE) as process:
            out, err = process.communicate("lib==2.0\n")
        assert process.returncode == 0, err
        return json.loads(out)

    index.add_history("lib", ["", "1 / 0"])
    piped("init", "study", "--from", "-", "--package=lib", "--json")
    assert (user.folder / "study/reported-requirements.txt").read_text() == "lib==2.0\n"
    user.write("r.py", "import lib")
    user.write("good.txt", "lib==1.0")
    answer = piped("blame", "r.py", "--good=good.txt", "--bad", "-", "--backend=venv", "--json")
    assert [(x["package"], x["first_bad"]) for x in answer["culprits"]] == [("lib", "2.0")]


def test_a_folder_that_is_named_like_a_script_is_a_study(user, index):
    user.write("setup.py/matrix.yaml", "repros: {r: {command: python -V}}")
    assert user.one(target="setup.py").outcome == "pass"
