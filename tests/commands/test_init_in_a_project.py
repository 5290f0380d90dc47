"""What `init` reads from a project. tests/corpus tries it on real ones."""

import shlex
from textwrap import dedent

import pytest
import yaml

from repromatrix.commands.starting.source_tree import SourceTree
from repromatrix.commands.starting.suite_command import find_command
from repromatrix.commands.starting.suite_requirements import Needs, find_needs
from repromatrix.errors import InputError
from repromatrix.resolve.groups import read_groups
from repromatrix.resolve.project import ProjectFiles
from rigs.index import buildable_files
from rigs.user_folder import PYTHON

PROJECT = '[project]\nname = "own"\nversion = "1"\n'
GO_ON = "--continue-on-collection-errors"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(dedent(text))
    return folder


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, "pytest tests"),
        ({"pytest.ini": "[pytest]\ntestpaths = tests"}, "pytest"),
        ({"tox.ini": "[pytest]\naddopts = -v\n  --cov=own"}, "pytest tests --no-cov"),
        (
            {"tox.ini": "[testenv]\ncommands = coverage run -m pytest -n 4 {posargs:-m fast own}"},
            "pytest -m fast own",
        ),
        (
            {"tox.ini": "[testenv]\ncommands =\n docs: pytest docs\n tests: pytest -x --cov own"},
            "pytest",
        ),
        (
            {"tox.ini": "[testenv]\ncommands = {envpython} -Im pytest --doctest-modules own"},
            "pytest --doctest-modules own",
        ),
        (
            {
                "pyproject.toml": "[tool.tox.env_run_base]\ncommands = [['pytest', "
                "{replace = 'posargs', default = ['-k', 'not slow'], extend = true}]]"
            },
            "pytest -k 'not slow'",
        ),
        (
            {"pyproject.toml": "[tool.pdm.scripts]\ntest = {cmd = 'pytest --ignore own tests'}"},
            "pytest --ignore own tests",
        ),
        (
            {"test.sh": 'pip install pytest\npytest -n "$(nproc)" --pyargs own \\\n -k "not $X"'},
            "pytest --pyargs own",
        ),
        (
            {".github/workflows/ci.yml": "- name: Run pytest\n  run: uv run --frozen pytest own"},
            "pytest own",
        ),
        ({"Makefile": "test:\n\tuv run pip install pytest\n\t@pytest own | tee log"}, "pytest own"),
        ({"test.sh": "pytest -v tests -o a=b --runslow"}, "pytest tests -o a=b --runslow"),
        ({"tox.ini": "[pytest]\naddopts =" + "\n    -ra" * 30}, "pytest tests"),
        ({"tox.ini": "not a section"}, "pytest tests"),
    ],
)
def test_the_command_keeps_only_what_chooses_the_tests(tmp_path, files, expected):
    write(tmp_path, {"tests/test_a.py": "", "own/__init__.py": "", "docs/test_c.py": ""} | files)
    command, _ = find_command(SourceTree(tmp_path))
    assert shlex.join(command) == f"python -m {expected} {GO_ON}"


def test_tests_inside_the_package_are_found_and_examples_are_not(tmp_path):
    write(tmp_path, {"own/_src/a_test.py": "", "examples/b_test.py": "", "env/pyvenv.cfg": ""})
    write(tmp_path, {"env/lib/test_theirs.py": ""})
    assert find_command(SourceTree(tmp_path))[0][3:] == ["own", GO_ON]


def test_unittest_is_kept(tmp_path):
    write(tmp_path, {"Makefile": "test:\n\tpython3 -m unittest discover -s t", "t/test_a.py": ""})
    command, _ = find_command(SourceTree(tmp_path))
    assert shlex.join(command) == "python -m unittest discover -s t"


@pytest.mark.parametrize(
    ("pyproject", "files", "expected"),
    [
        ("optional-dependencies = {dev = ['a'], tests = ['b']}", {}, Needs(extras=["tests"])),
        ("[dependency-groups]\ndev = ['a']\ndocs = ['b']", {}, Needs(groups=["dev"])),
        (
            "[dependency-groups]\ndev = ['a']",
            {"requirements/tests.txt": "a==1", "requirements/tests.in": "a"},
            Needs(requirements="requirements/tests.in"),
        ),
        ("", {"dev-requirements.txt": "a"}, Needs(requirements="dev-requirements.txt")),
        (
            "optional-dependencies = {fast = ['a'], test = ['b']}",
            {
                "tox.ini": "[testenv]\nextras = fast\ndeps =\n c>=1\n old: d<2\n"
                " -r{toxinidir}/t.txt\ncommands = pytest",
                "t.txt": "e",
            },
            Needs(["fast", "test"], [], "t.txt", ["c>=1"]),
        ),
        (
            "optional-dependencies = {a = [], b = [], c = []}",
            {
                "tox.ini": "[tox]\nenvlist = lint, py{39, 310}-{new,old}\n[testenv]\nextras = c\n"
                "deps =\n new: lib>=2,<3\n old: gone\n !old: kept\n py{38,39}: tool\n"
                "[testenv:py{39,310}-new]\nextras = a,b\ncommands = pytest",
            },
            Needs(["a", "b"], [], None, ["lib", "kept", "tool"]),
        ),
        (
            "optional-dependencies = {a = [], b = []}",
            {".github/workflows/tests.yml": "run: |\n pip install -e '.[b]'\n pytest"},
            Needs(["b"]),
        ),
        (
            "[tool.hatch.envs.hatch-test]\nextra-dependencies = ['a']",
            {},
            Needs(requires=["a"]),
        ),
    ],
)
def test_the_tests_requirements_are_named_where_they_stand(tmp_path, pyproject, files, expected):
    write(tmp_path, {"pyproject.toml": PROJECT + pyproject, "tests/test_a.py": ""} | files)
    _, task = find_command(SourceTree(tmp_path))
    assert find_needs(tmp_path, ProjectFiles.read(tmp_path).declared, task) == expected


@pytest.mark.parametrize(
    ("tables", "expected"),
    [
        ("[dependency-groups]\nDev = ['a', {include-group = 't'}]\nt = ['b']", ["a", "b"]),
        ("[tool.uv]\ndev-dependencies = ['a>=1']", ["a>=1"]),
        ("[tool.pdm.dev-dependencies]\ndev = ['a']", ["a"]),
        ("[tool.poetry.group.dev.dependencies]\na = '~1.2'\nb = '*'", ["a<1.3,>=1.2", "b"]),
    ],
)
def test_every_tools_groups_are_read(tmp_path, tables, expected):
    assert read_groups(write(tmp_path, {"pyproject.toml": tables}), ("dev",), "x") == expected


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ("[dependency-groups]\ndevs = []", "no dependency group 'dev'. Did you mean 'devs'"),
        ("[dependency-groups]\ndev = [{include-group = 'dev'}]", "mend the group"),
        ("[dependency-groups]\ndev = [{include-group = 'gone'}]", "mend the group"),
        ("[dependency-groups]\ndev = ['a b']", "mend the group"),
        ("[dependency-groups]\ndev = 3", "malformed"),
        ("[dependency-groups]\ndev = 'abc'", "malformed"),
    ],
)
def test_a_faulty_group_is_refused(tmp_path, tables, message):
    with pytest.raises(InputError, match=message):
        read_groups(write(tmp_path, {"pyproject.toml": tables}), ("dev",), "x")


def project(user, metadata, files):
    tree = buildable_files("own", "1")
    tree["pyproject.toml"] += PROJECT + metadata
    write(user.folder, tree | files)


def study_after_init(user, *flags):
    user.cli("init", *flags)
    return yaml.load((user.folder / "matrix.yaml").read_text(), yaml.BaseLoader)


def test_init_and_run_give_a_true_table_with_no_edit(user, index):
    index.add_history("lib", ["", "", "f = 1"])
    index.add_history("minor", [""])
    index.add("helper", "1")
    check = "import unittest, helper, lib\nclass T(unittest.TestCase):\n def test_f(s): lib.f"
    project(
        user,
        f'dependencies = ["minor", "lib>=2"]\nrequires-python = "=={PYTHON}.*"\n'
        '[dependency-groups]\ntest = ["helper"]',
        {"own/__init__.py": "import lib", "test_f.py": check, "test.sh": "python -m unittest"},
    )
    user.cli("init")
    assert [(x.cell["python"], x.cell["lib"], x.tests) for x in user.run()] == [
        (PYTHON, "2.0", {"test_f.T.test_f": "failed"}),
        (PYTHON, "3.0", {"test_f.T.test_f": "passed"}),
    ]
    assert not (user.folder / "repro.py").exists()


def test_a_framework_that_users_install_is_the_axis_and_keeps_its_bound(user, index):
    classifiers = [f"Programming Language :: Python :: 3.{x}" for x in (8, 10, 12)]
    project(
        user,
        f'dependencies = ["numpy"]\nrequires-python = ">=3.9"\nclassifiers = {classifiers}\n'
        'optional-dependencies = {cpu = ["jax>=0.4.30"]}',
        {"own/__init__.py": "import jax, numpy", "tests/test_a.py": "import own, yaml, private"},
    )
    study = study_after_init(user)
    assert study["matrix"] == {"python": ["3.10", "3.12"], "jax": ["lowest", "latest"]}
    assert sorted(study["repros"]["tests"]["requires"]) == ["jax>=0.4.30", "pyyaml"]


def test_flags_replace_what_would_be_found(user, index):
    project(user, 'dependencies = ["lib"]', {"tests/test_a.py": ""})
    study = study_after_init(user, "--package=Other_One", "--command=python 'a: b.py'")
    assert [*study["matrix"]] == ["python", "other-one"]
    assert study["repros"]["tests"]["command"] == "python 'a: b.py'"


def test_a_project_with_no_tests_is_imported(user, index):
    project(user, "", {"src/own/__init__.py": ""})
    assert study_after_init(user)["repros"]["tests"]["command"] == "python -c 'import own'"


def test_a_folder_that_is_no_package_keeps_its_own_list(user, index):
    files = {"requirements.txt": "lib>=2", "requirements-test.txt": "a", "tests/test_a.py": ""}
    write(user.folder, files)
    repro = study_after_init(user)["repros"]["tests"]
    assert (repro["requires"], repro["requirements"]) == (["lib>=2"], "requirements-test.txt")
    assert repro["command"] == f"python -m pytest tests {GO_ON}"


@pytest.mark.parametrize(
    ("named", "expected"),
    [((), ["3.11", "3.12"]), ((9,), ["3.11", "3.12"]), ((9, 11), ["3.9", "3.11"])],
)
def test_pythons_that_cannot_have_the_tests_are_left_out_unless_named(user, index, named, expected):
    index.add("lib", "1", python=">=3.11")
    index.add_source("tool", "1")
    for tag in ("cp39", "cp311", "cp312"):
        index.add("tool", "1", tag=f"{tag}-none-any")
    project(
        user,
        f"classifiers = {[f'Programming Language :: Python :: 3.{x}' for x in named]}\n"
        'dependencies = ["lib"]\nrequires-python = ">=3.9"\n'
        '[tool.pdm.dev-dependencies]\ntest = ["tool"]',
        {"tests/test_a.py": "", ".python-version": "3.12"},
    )
    assert study_after_init(user)["matrix"]["python"] == expected


def test_a_bound_that_only_the_build_knows_holds_for_lowest(user, index):
    index.add_history("lib", ["", "", ""])
    write(user.folder, buildable_files("own", "1", requires=["lib>=2"]))
    user.cli("init", "--command=python -c 'import own'")
    found = {x.cell["lib"]: x.outcome for x in user.run(only=f"python={PYTHON}")}
    assert found == {"2.0": "pass", "3.0": "pass"}


def test_a_runner_of_the_projects_own_is_kept_with_its_variables(user, index):
    tox = "[testenv]\nsetenv =\n A = b\n C = {x}\ncommands = coverage run ./runtests.py"
    project(user, "", {"tox.ini": tox, "runtests.py": "", "tests/test_a.py": ""})
    (user.folder / "Makefile").write_bytes("# café".encode("latin-1"))
    repro = study_after_init(user)["repros"]["tests"]
    assert (repro["command"], repro["env"]) == ("python runtests.py", {"A": "b"})
