"""What says what to install never picks a yanked release, though a past day has it."""

import pytest

import repromatrix
from rigs.index import buildable_files
from rigs.user_folder import PYTHON


@pytest.fixture(autouse=True)
def releases(index):
    index.add("dep", "1.0", "2020-01-01")
    index.add("dep", "2.0", "2021-03-10", yanked=True)
    index.add("lib", "1.0", "2021-03-08", requires=["dep<2"])
    index.add("lib", "2.0", "2021-03-09", requires=["dep"])


def test_a_report_recommends_no_lock_with_a_yanked_release(user):
    user.study("import lib", {"lib": "*"}, as_of="2021-03-12")
    assert [(x.outcome, x.yanked) for x in user.run()] == [("pass", []), ("pass", ["dep"])]
    user.cli("run", "--backend=venv")
    assert "dep==1.0" in (user.folder / "reports/recommended/r.txt").read_text()


def test_revive_keeps_a_yanked_release_out_of_its_answer_and_its_study(user):
    user.write("requirements.txt", "lib")
    user.write("train.py", "import lib")
    answer = repromatrix.revive(command=["python", "train.py"], backend="venv", as_of="2021-03-12")
    assert answer.packages == {"dep": "1.0", "lib": "2.0"}
    assert [x.because for x in answer.changes] == ["dep 2.0 has been yanked"]
    assert user.one().packages == answer.packages


def test_floors_does_not_start_from_a_yanked_release(user):
    files = buildable_files("app", "1.0")
    files["pyproject.toml"] += (
        f'[project]\nname = "app"\nversion = "1.0"\nrequires-python = ">={PYTHON}"\n'
        'dependencies = ["lib>=2.0"]\n'
    )
    for name, text in files.items():
        user.write(name, text)
    user.write("check.py", "import dep; assert dep.VERSION == '1.0'")
    answer = repromatrix.floors(command=["python", "check.py"], backend="venv", as_of="2021-03-12")
    assert [(x.package, x.floor) for x in answer.floors] == [("lib", "1.0")]
