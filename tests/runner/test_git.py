"""A program and a package's build get from git what they would get by hand."""

import pytest

pytestmark = pytest.mark.registry
SCM = """
[build-system]
requires = ["setuptools>=64", "setuptools-scm>=8"]
build-backend = "setuptools.build_meta"
[project]
name = "tidy"
dynamic = ["version"]
[tool.setuptools_scm]
"""
HATCH = """
[build-system]
requires = ["hatchling", "hatch-vcs"]
build-backend = "hatchling.build"
[project]
name = "tidy"
dynamic = ["version"]
[tool.hatch.version]
source = "vcs"
"""
CHECK = "import sys, importlib.metadata as m; v = m.version('tidy'); assert v == sys.argv[1], v"


def release(user, folder, packaging):
    files = {"pyproject.toml": packaging, "src/tidy/__init__.py": "", "check.py": CHECK}
    user.commit("repo", {f"{folder}/{name}": text for name, text in files.items()})
    user.git("repo", "tag", "--annotate", "--message=first", "v2.3.0")


@pytest.mark.parametrize(
    ("folder", "packaging"),
    [(".", HATCH), ("lib", f"{SCM}root = '..'"), ("lib", f"{SCM}search_parent_directories = true")],
)
def test_a_project_is_built_with_the_version_of_its_tag(user, folder, packaging):
    release(user, folder, packaging)
    user.study(project=f"repo/{folder}", command="python check.py 2.3.0")
    result = user.one()
    assert result.outcome == "pass", result.reason
    user.commit("repo", {})
    assert "AssertionError: 2.3.1.dev1" in user.one().reason


def test_a_required_folder_and_an_export_have_that_version_and_the_export_no_history(user):
    release(user, ".", SCM)
    user.study(CHECK, requires=["./repo"], args=["2.3.0"])
    assert user.one().outcome == "pass"
    user.study(project="repo", command="python check.py 2.3.0")
    files = user.json("export", "--backend=venv", "--out=bug")["files"]
    assert not [name for name in files if ".git/" in name]
    assert "Version: 2.3.0" in (user.folder / "bug/project/PKG-INFO").read_text()


@pytest.mark.parametrize(
    "backend",
    [
        pytest.param("docker", marks=pytest.mark.docker),
        pytest.param("apptainer", marks=pytest.mark.heavy),
    ],
)
def test_an_image_gets_git_for_the_build(user, request, backend):
    request.getfixturevalue("engine" if backend == "docker" else backend)
    release(user, ".", SCM)
    line = 'python check.py 2.3.0 && test "$(git describe)" = v2.3.0'
    user.study(project="repo", command=["sh", "-c", line])
    result = user.one(backend=backend)
    assert result.outcome == "pass", result.reason


def test_a_build_gets_the_last_commits_date_and_a_packages_generated_files(user):
    setup = """
    import setuptools, subprocess
    subprocess.run(["git", "show", "-s", "--format=%ci", "HEAD"], check=True)
    version = subprocess.check_output(["git", "describe", "--tags", "--abbrev=0"], text=True)
    setuptools.setup(name="tidy", version=version.strip(), packages=["tidy"],
                     package_dir={"": "src"}, package_data={"": ["*.mo"]})
    """
    user.commit("repo", {"setup.py": setup, ".gitignore": "*.mo"})
    user.git("repo", "tag", "1.0")
    user.commit("repo", {"src/tidy/__init__.py": "open(__path__[0] + '/de.mo')"})
    user.study(project="repo", command="python -c 'import tidy'")
    assert user.one().error.type == "FileNotFoundError"
    user.write("repo/src/tidy/de.mo", "")
    assert user.one().outcome == "pass"
