import pytest

from repromatrix.package_lists.discovery import output_folder

PROJECT = "[project]\nname = 'pkg'\n"


@pytest.mark.parametrize(
    ("files", "name"),
    [
        ({}, "reports"),
        ({"pyproject.toml": "[tool.ruff]"}, "reports"),
        ({"pyproject.toml": PROJECT}, "reports.d"),
        ({"pyproject.toml": PROJECT, "reports/mine": ""}, "reports"),
        ({"pyproject.toml": PROJECT, "src/pkg.py": ""}, "reports"),
        ({"pyproject.toml": PROJECT + "[tool.setuptools.packages.find]"}, "reports"),
        ({"pyproject.toml": "[build-system]\nbuild-backend = 'hatchling.build'"}, "reports"),
        ({"pyproject.toml": "[broken"}, "reports"),
        ({"setup.py": "packages = ['six']\nsetup(install_requires=packages)"}, "reports.d"),
        ({"setup.py": "setup(packages=find_packages())"}, "reports"),
        ({"setup.py": "setup()", "setup.cfg": "[options]\npy_modules = pkg"}, "reports"),
    ],
)
def test_the_name_has_a_dot_only_where_setuptools_would_take_the_folder(user, files, name):
    for file, text in files.items():
        user.write(file, text)
    assert output_folder("reports", user.folder) == user.folder / name


def test_commands_keep_to_that_name_unless_another_is_typed(user, index):
    user.write("pyproject.toml", PROJECT)
    user.study("")
    assert "reports.d/index.html" in user.cli("run", "--backend=venv").stderr
    user.cli("report")
    assert not (user.folder / "reports").exists()
    user.cli("report", "--out=reports")
    assert (user.folder / "reports/results.json").exists()
