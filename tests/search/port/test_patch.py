"""A patch gives back the edited bytes through `git apply`, and `write` loses nothing."""

import os
import subprocess

import pytest

from repromatrix.errors import InputError
from repromatrix.inputs.git import Git
from repromatrix.search.port.failures import line_before
from repromatrix.search.port.patch import Patch
from repromatrix.secrets.door import hide, note_secrets
from repromatrix.system.process import Stop


def applied(patch):
    for name, data in patch.before.items():
        (patch.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (patch.folder / name).write_bytes(data)
    text = os.fsencode(hide(patch.text()))
    subprocess.run(["git", "apply"], input=text, cwd=patch.root, check=True)
    return {name: (patch.folder / name).read_bytes() for name in patch.before}


@pytest.mark.parametrize("name", ["a.py", "my dir/é b.py", 'odd"\t.py', "../above.py"])
@pytest.mark.parametrize(
    "data",
    [
        b"old",
        b"a\r\nold\r\nb",
        b"\xef\xbb\xbfold\n",
        b"# caf\xe9\x0c\nold\n",
        b"a\rold\r",
        b"-- a\nold\n",
    ],
)
def test_git_applies_it_byte_for_byte(tmp_path, name, data):
    (folder := tmp_path / "app").mkdir()
    patch = Patch(folder, {name: data}, {name: data.replace(b"old", b"new")})
    assert applied(patch) == patch.after


def test_a_secret_near_an_edit_stays_out_of_it(tmp_path):
    note_secrets(["Zq7-of-the-source"])
    data = b"TOKEN = 'Zq7-of-the-source'\n\nold\n"
    patch = Patch(tmp_path, {"a.py": data}, {"a.py": data.replace(b"old", b"new")})
    assert "Zq7" not in patch.text()
    assert applied(patch) == patch.after


def test_a_file_that_changed_meanwhile_is_not_overwritten(tmp_path):
    (tmp_path / "a.py").write_text("old")
    (tmp_path / "b.py").write_text("mine")
    patch = Patch(tmp_path, {"a.py": b"old", "b.py": b"old"}, {"a.py": b"new", "b.py": b"new"})
    with pytest.raises(InputError, match=r"b\.py changed"):
        patch.write(Git(tmp_path, Stop()))
    assert [(tmp_path / x).read_text() for x in patch.after] == ["old", "mine"]


def test_a_line_is_counted_as_before_an_import_was_added():
    assert line_before(b"import a\nx\ny\n", b"import a\nimport b\nx\ny\n", 4) == 3
