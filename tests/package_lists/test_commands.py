"""Lists that are commands or programs: shell scripts, Dockerfiles, notebooks and headers."""

import json

import pytest

from repromatrix.errors import InputError
from repromatrix.package_lists import parse_package_list, read_package_list
from repromatrix.package_lists.repository import read_repository

BOTH = ("jax==0.4.30", "optax")
HEADER = (
    '# /// script\n# requires-python = ">=3.11"\n'
    '# dependencies = [\n#   "jax==0.4.30", "optax",\n# ]\n# ///\nimport jax\n'
)


def notebook(*cells):
    code = [{"cell_type": "code", "source": x.splitlines(keepends=True)} for x in cells]
    return json.dumps({"cells": [{"cell_type": "markdown", "source": "!pip install no"}, *code]})


@pytest.mark.parametrize(
    "script",
    [
        'pip install "jax==0.4.30"\npip install optax',
        "set -e\nsudo pip3 install -U pip\npython -m pip install -q jax==0.4.30 \\\n optax #it's",
        'V=0.4.30\nexport MORE="jax==${V} optax"\n"$HOME/env/bin/pip" install $MORE',
        "V=0.4.30 && pip install jax==$V optax 2>&1 | tee log",
        'ALL=(\n  "jax==0.4.30"  # the newest\n  optax\n)\n$PIP install "${ALL[@]}"',
        "pip install jax==0.4.1\nif true; then uv pip install jax==0.4.30 optax; fi",
        'echo pip install no\necho "pip install no"\nbash -c "cd x && uv add jax==0.4.30 optax"',
        "cat > $HOME/all.txt <<- End\njax==0.4.30\noptax\nEnd\npip install -r $HOME/all.txt",
        "conda create -yn work -c conda-forge jax=0.4.30 optax",
    ],
)
@pytest.mark.parametrize(("name", "first"), [("install.sh", ""), ("input", "#!/bin/bash\n")])
def test_a_shell_script(script, name, first):
    assert parse_package_list(first + script, name).requirements == BOTH


@pytest.mark.parametrize(
    "text",
    [
        "pip install jax==0.4.30\npip install optax",
        "$ pip install jax==0.4.30 optax",
        "Now you can pip install anything.\n```sh\ncd x && pip install jax==0.4.30 optax\n```",
        "(env) me@host:~/x$ pip install jax==0.4.30 optax",
        "$ pip install six\n$ cat list\njax==0.4.30\noptax",
    ],
)
def test_pasted_commands_count_where_there_is_no_list(text):
    assert parse_package_list(text, "input").requirements == BOTH


@pytest.mark.parametrize(
    "line", ["conda create -n x python=3.9", "python3.9 -m venv x", "uv venv --python 3.9.2"]
)
def test_a_script_names_its_python(line):
    assert parse_package_list(f"{line}\npip install jax", "a.sh").python == "3.9"


def test_a_script_reads_the_files_that_it_names(tmp_path):
    (tmp_path / "env.yml").write_text("dependencies: [python=3.10, jax=0.4.30]")
    (tmp_path / "more.txt").write_text("optax")
    (tmp_path / "a.sh").write_text("conda env create -f env.yml\npip install -r $(pwd)/more.txt")
    listed = read_package_list(tmp_path / "a.sh")
    assert (listed.requirements, listed.python) == (BOTH, "3.10")


def test_a_dockerfile_that_copies_its_repository_reads_the_list_at_the_top(tmp_path):
    (tmp_path / "docker").mkdir()
    (tmp_path / "requirements.txt").write_text("jax")
    (tmp_path / "docker/requirements.txt").write_text("docker")
    file = tmp_path / "docker/Dockerfile"
    file.write_text("FROM base\nCOPY . /app\nRUN pip install -r /app/requirements.txt")
    assert read_package_list(file).requirements == ("jax",)


@pytest.mark.parametrize(
    "cells",
    [
        ["%pip install -q jax==0.4.30 optax\nimport jax"],
        ["%%capture\nif colab:\n    ! pip install jax==0.4.30 \\\n optax\n# !pip install no"],
        ['V = "0.4.30"', "!{sys.executable} -m pip install jax=={V}", "pip install optax"],
        ["%%bash\nV=0.4.30\npip install jax==$V", "%conda install -y optax"],
        ['os.system("pip -q install jax==0.4.30 optax")\nprint("pip install no")'],
        ['subprocess.run([sys.executable, "-m", "pip", "install", "jax==0.4.30", "optax", more])'],
        [HEADER],
    ],
)
@pytest.mark.parametrize("name", ["a.ipynb", "input"])
def test_a_notebook(cells, name):
    assert parse_package_list(notebook(*cells), name).requirements == BOTH


@pytest.mark.parametrize("name", ["a.py", "input"])
def test_a_script_s_header(name):
    listed = parse_package_list(f"#!/usr/bin/env python\n{HEADER}def setup(): ...", name)
    assert (listed.requirements, listed.requires_python) == (BOTH, ">=3.11")


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("Dockerfile", "FROM x\nARG ALL\nRUN pip install $ALL", "3: .*only during the build"),
        ("Dockerfile", "FROM x\nRUN pip install poetry && poetry install", "no package by name"),
        ("Dockerfile", "FROM x\nRUN pip install -r /a/list.txt", "2: .*Give that file"),
        ("a.sh", "pip install 'pip>=23' $(cat list | grep -v x)", "1: .*only during"),
        ("a.ipynb", notebook("import jax"), "no package by name"),
        ("a.ipynb", notebook("x = 1\n!pip install a=1"), r"\[cell 2\]:2: .*Write =="),
        ("a.ipynb", '{"cells": [1]}', "not a whole notebook"),
        ("a.py", "import jax", "no package by name"),
        ("a.py", "\n# /// script\n# dependencies = jax\n# ///", "3: is not valid TOML"),
        ("list.txt", "six==1.0\npip install jax", "2: .*not a requirement"),
    ],
)
def test_commands_that_give_no_list_are_refused(name, text, complaint):
    with pytest.raises(InputError, match=complaint):
        parse_package_list(text, name)


def test_a_program_s_own_packages_come_before_its_repository_s(tmp_path):
    (tmp_path / "requirements.txt").write_text("jax==0.4.1\nsix")
    (tmp_path / "a.ipynb").write_text(notebook("%pip install jax==0.4.30 optax"))
    (tmp_path / "other.ipynb").write_text(notebook("%pip install no"))
    (tmp_path / "a.py").write_text(HEADER)
    for program in ("a.ipynb", "a.py"):
        found = read_repository(tmp_path, [tmp_path / program])
        assert found.required.requirements == (*BOTH, "six")
        assert f"{program} gives requirements." in found.used
