"""An environment that exists, read as a package list."""

import json
import venv

from repromatrix.package_lists.given import read_given


def test_the_project_is_left_out_of_an_environment_without_advice_to_give_it(tmp_path):
    venv.create(tmp_path / "env", symlinks=True)
    (site,) = tmp_path.glob("env/lib/python*/site-packages")
    info = site / "app-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: app\nVersion: 1\n")
    (info / "direct_url.json").write_text(json.dumps({"url": tmp_path.as_uri(), "dir_info": {}}))
    (note,) = read_given(tmp_path / "env", "--bad", tmp_path / "other").notes
    assert "--project" in note.text
    assert read_given(tmp_path / "env", "--bad", tmp_path).notes == ()
