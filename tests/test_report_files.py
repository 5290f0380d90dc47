"""What the searches write among the reports is no part of the user's project."""

import pytest

from repromatrix.inputs.git import Git
from repromatrix.inputs.selection import Skip, whole_folder
from repromatrix.report.folder import ReportFolder
from repromatrix.search.reduce.answer import script_name
from repromatrix.search.revive.files import lock_file
from repromatrix.system.process import Stop

ANSWERS = ["bisect-r.md", "bisect-r.svg", "blame-r.md", "diverge-r.md", "diverge-r.svg"]


@pytest.mark.parametrize("name", [*ANSWERS, script_name("r"), lock_file("r")])
def test_a_snapshot_goes_without_it(tmp_path, name):
    (tmp_path / "train.py").touch()
    ReportFolder(tmp_path / "reports").write(name, "ours")
    assert Skip().holds_only_ours(tmp_path / "reports")
    assert whole_folder(tmp_path, Git(tmp_path, Stop()), Skip()) == ["train.py"]


def test_a_reduced_script_can_still_be_run(user, index):
    ReportFolder(user.folder / "reports").write(script_name("r"), "print('reduced')")
    assert user.one(target="reports/reduce-r.py").outcome == "pass"
    assert user.one(command=["python", "reports/reduce-r.py"]).outcome == "pass"
