import pytest

from repromatrix.errors import InputError
from repromatrix.resolve.project import ProjectFiles, ask_the_build
from repromatrix.resolve.sources import open_sources
from repromatrix.settings import load_settings
from rigs.index import buildable_files
from rigs.user_folder import PYTHON

PROJECT = b"[project]\nname = 'app'\n"


@pytest.mark.parametrize(
    ("files", "is_static"),
    [
        ({"pyproject.toml": PROJECT + b"dynamic = ['version']"}, True),
        ({"pyproject.toml": PROJECT + b"dynamic = ['optional-dependencies']"}, False),
        ({"pyproject.toml": b"[tool.poetry.dependencies]\nsix = '*'"}, False),
        ({"setup.py": b"setup(install_requires=['six'])"}, False),
        ({"setup.cfg": b"[options]\ninstall_requires = six", "setup.py": b"setup()"}, False),
    ],
)
def test_only_the_project_table_is_static(files, is_static):
    assert ProjectFiles(files).declared.is_static == is_static


def test_a_value_of_the_wrong_kind_is_named():
    with pytest.raises(InputError, match=r"`project\.dependencies`"):
        assert ProjectFiles({"pyproject.toml": PROJECT + b"dependencies = 'six'"}).declared


def test_the_builds_requirements_are_sorted_into_their_extras(user, index):
    requires = [
        "always>=1",
        "both>=2; extra == 'a' or extra == 'b'",
        "old; (os_name == 'nt' or os_name == 'java') and extra == 'a' or extra == 'b'",
    ]
    for name, text in buildable_files("app", "1", requires=requires).items():
        user.write(name, text)
    sources = open_sources(load_settings())
    declared = ask_the_build(user.folder, sources.pythons.get(PYTHON).path, sources.uv)
    assert declared.dependencies == ("always>=1",)
    assert declared.extras == {
        "a": ("both>=2", 'old; os_name == "nt" or os_name == "java"'),
        "b": ("both>=2", "old"),
    }
