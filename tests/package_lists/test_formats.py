import re
from dataclasses import replace
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from repromatrix.errors import InputError
from repromatrix.package_lists import PackageList, parse_package_list, read_package_list
from rigs.notes import skipped

SAMPLES = Path(__file__).with_name("samples")
NAMES = sorted(path.name for path in SAMPLES.iterdir() if path.suffix != ".md")
INSTALLED = {
    "jax": "0.4.25",
    "jaxlib": "0.4.25",
    "ml-dtypes": "0.3.2",
    "numpy": "1.26.4",
    "opt-einsum": "3.3.0",
    "pyyaml": "6.0.1",
    "scipy": "1.12.0",
    "tqdm": "4.66.2",
}
RESAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "blank-lines": lambda text: ("\n\n" + re.sub(r"(?<!\\)\n", "\n \n", text)).encode(),
    "bash-prompt": lambda text: f"(rl) ada@lab:~/x$ cat list\n{text}(rl) ada@lab:~/x$ ".encode(),
    "windows-prompt": lambda text: f"(rl) PS C:\\Users\\ada> pip list\n{text}".encode(),
    "notebook": lambda text: f"!pip freeze\n{text}[notice] A new pip is out\n".encode(),
    "fenced": lambda text: f"```text\n{text}```\n".encode(),
    "no-break-spaces": lambda text: text.replace(" ", "\xa0").encode(),
}


def sample(name):
    return read_package_list(SAMPLES / name)


def text_of(name):
    return (SAMPLES / name).read_text(encoding="utf-8")


def parse(text):
    return parse_package_list(text, "list")


def essence(listed):
    """All but the wording of what was skipped, which names the file and line."""
    return replace(
        listed,
        notes=[note.kind for note in listed.notes],
        elsewhere=[each.lower() for each in listed.elsewhere],
    )


def lines_skipped(listed):
    return sorted(int(re.search(r":(\d+): ", sentence)[1]) for sentence in skipped(listed))


@pytest.mark.parametrize(
    "name", ["pip-freeze.txt", "pip-list.txt", "pip-list-verbose.txt", "pip-list.json"]
)
def test_every_form_of_pip_s_output_gives_the_environment(name):
    listed = sample(name)
    assert {name: version for name, version in listed.pins.items() if name != "pip"} == INSTALLED
    (sentence,) = skipped(listed)
    assert "/home/user/project/proj" in sentence and "editable" in sentence


@pytest.mark.parametrize(
    "name", ["micromamba-list.txt", "micromamba-export.yml", "micromamba-explicit.txt"]
)
def test_every_form_of_micromamba_s_output_keeps_only_python_packages(name):
    listed = sample(name)
    assert sorted(listed.pins) == ["packaging", "pip", "pyyaml", "setuptools", "tzdata", "wheel"]
    assert (listed.python, listed.pins["tzdata"], len(skipped(listed))) == ("3.10", "2026.3", 22)


def test_a_requirements_file():
    listed = sample("requirements.txt")
    assert listed.requirements == (
        "jax==0.4.19",
        "jaxlib==0.4.19",
        "ruamel-yaml<0.18,>=0.17",
        "ml-dtypes==0.3.1",
        'pywin32==306; sys_platform == "win32"',
    )
    assert listed.pins == {"jax": "0.4.19", "jaxlib": "0.4.19", "ml-dtypes": "0.3.1"}
    assert (listed.cuda, listed.local_tags) == ("12", {"jaxlib": "cuda12.cudnn89"})
    assert lines_skipped(listed) == [2, 10, 11, 12]


def test_conda_list():
    listed = sample("conda-list.txt")
    assert listed.pins == {
        "flax": "0.7.4",
        "jax": "0.4.19",
        "jaxlib": "0.4.19",
        "matplotlib": "3.8.0",
        "numpy": "1.26.0",
        "torch": "2.1.0",
        "tqdm": "4.66.1",
    }
    assert (listed.python, listed.cuda) == ("3.11", "12")
    assert listed.cuda_by_package == {"cudatoolkit": "11", "pytorch": "11", "jaxlib": "12"}
    assert lines_skipped(listed) == [4, 5, 9, 12, 13, 16, 18]


def test_environment_yml():
    listed = sample("environment.yml")
    assert set(listed.requirements) == {
        "jax[cuda11_pip]==0.4.19",
        "flax==0.7.4",
        "torch==2.1.0",
        "numpy==1.26.*",
        "scipy<1.13,>=1.9",
        "librosa",
    }
    assert (listed.python, listed.cuda) == ("3.10", "11")
    assert lines_skipped(listed) == [4, 10, 12, 13, 15, 18]


def test_pyproject():
    listed = sample("project.toml")
    assert (listed.requirements, listed.python) == (("jax>=0.4.25", "tqdm"), None)
    assert lines_skipped(listed) == [11]


@pytest.mark.parametrize("name", ["project.lock", "pylock.toml"])
@pytest.mark.parametrize("python", ["3.9.18", "3.10.0", "3.11.7"])
@pytest.mark.parametrize("platform", ["linux", "win32"])
def test_a_lock_selects_what_uv_s_own_export_selects(name, python, platform):
    def selected(lines):
        machine = {"python_full_version": python, "sys_platform": platform}
        requirements = [Requirement(line) for line in lines if not line.startswith("#")]
        chosen = [each for each in requirements if not each.marker or each.marker.evaluate(machine)]
        return sorted(f"{each.name}{each.specifier}" for each in chosen)

    exported = selected(text_of("uv-export.txt").splitlines())
    assert selected(sample(name).requirements) == exported
    assert ("colorama==0.4.6" in exported) == (platform == "win32")


def test_a_package_with_several_versions_is_pinned_only_once_python_is_known():
    assert "jax" not in sample("project.lock").pins
    assert parse(text_of("project.lock").replace(">=3.9, <3.12", "==3.9.*")).pins["jax"] == "0.4.30"


@pytest.mark.parametrize("how", RESAVED)
def test_a_resaved_file_reads_the_same(tmp_path, how):
    for name in NAMES:
        (tmp_path / "pasted").write_bytes(RESAVED[how](text_of(name)))
        assert essence(read_package_list(tmp_path / "pasted")) == essence(sample(name)), name


@pytest.mark.parametrize("name", ["pip-list.txt", "pip-freeze.txt", "conda-list.txt"])
@pytest.mark.parametrize("case", [str.upper, str.lower])
def test_letter_case_does_not_matter(name, case):
    assert essence(parse(case(text_of(name)))) == essence(sample(name))


@pytest.mark.parametrize(
    "prompt", ["", "$ pip list ", "(rl) ada@lab:~$ conda list -n rl ", "WARNING: old pip. ", "``` "]
)
@pytest.mark.parametrize(
    "name", ["pip-list.txt", "pip-list-verbose.txt", "conda-list.txt", "micromamba-list.txt"]
)
def test_a_table_collapsed_to_one_line_reads_the_same(name, prompt):
    assert essence(parse(prompt + " ".join(text_of(name).split()))) == essence(sample(name))


def test_a_collapsed_freeze_keeps_what_follows_a_comment():
    listed = parse(" ".join(text_of("pip-freeze.txt").split()))
    assert (listed.pins, len(skipped(listed))) == (INSTALLED, 1)


@pytest.mark.parametrize(
    ("text", "cuda"),
    [
        ("jaxlib 0.4.4+cuda11.cudnn86", "11"),
        ("jax-cuda12-plugin==0.5.0\nnvidia-cudnn-cu11==8.5.0.96", "12"),
        ("nvidia-cublas-cu12==12.1.3.1", "12"),
        ("torch==2.1.0+cu118", "11"),
        ("torch==2.1.0+cpu\njax[cpu]", None),
        ("nvidia-cublas-cu11==11.11.3.6\nnvidia-cublas-cu12==12.1.3.1", None),
        ("https://w.example/jaxlib-0.4.23%2Bcuda12.cudnn89-cp311-cp311-linux_x86_64.whl", "12"),
        ("dependencies: [jaxlib=0.4.19=cuda120py311h1_200]", "12"),
    ],
)
def test_cuda(text, cuda):
    assert parse(text).cuda == cuda


@pytest.mark.parametrize(
    ("text", "python"),
    [
        ("$ python -V\nPython 3.10.12\n$ pip list | grep jax\njax 0.4.1", "3.10"),
        ("# This file is autogenerated by pip-compile with Python 3.9\njax", "3.9"),
        ("python==3.8\njax", "3.8"),
        ("dependencies: [python>=3.9, jax]", None),
        ('[project]\nrequires-python = "~=3.12.1"\ndependencies = ["jax"]', "3.12"),
    ],
)
def test_python(text, python):
    listed = parse(text)
    assert (listed.python, [Requirement(each).name for each in listed.requirements]) == (
        python,
        ["jax"],
    )


@pytest.mark.parametrize(
    "line",
    [
        *("./vendor/x", "..", "C:\\wheels\\x.whl", "x-1.0-py3-none-any.whl", "x@file:///a"),
        *("git+ssh://git@code.example/x.git", "git@code.example:lab/x.git", "--pre", "-r more.txt"),
        *("https://ada:hunter2@code.example/x.zip?token=hunter2", "-i https://hunter2@i.example"),
    ],
)
def test_what_is_not_from_the_index_is_reported_with_no_secret(line):
    listed = parse(f"jax\n{line}\n")
    assert (listed.requirements, lines_skipped(listed)) == (("jax",), [2])
    assert "hunter2" not in skipped(listed)[0]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("jax\njaxlib=0.4.1", "list:2: .*Write =="),
        ("jax\nhere is my list", "list:2: .*is not a requirement"),
        ("jax==0.4.1\nflax\nJAX==0.4.2", "list:3: jax is 0.4.2 here and 0.4.1 at list:1"),
        ("jax===--pre", "list:1: .*no valid version"),
        ("Package Version\njax 0.4.1\nflax\noptax 0.1", "list:3: 'flax'"),
        ("Package Version jax 0.4.1 flax optax 0.1", "list:1: 'flax'"),
        ("# Name Version Build\njax 0.4.1", "list:2: .*whole row"),
        ("dependencies:\n  - jax\n - flax", "list:3: is not valid YAML"),
        ("dependencies: jax", "list:1: a list belongs here"),
        ("dependencies:\n  - jax: 1", "list:2: this item is not a package"),
        ("dependencies: [jax]\nDependencies: [flax]", "list:2: .*twice"),
        ("name: rl dependencies: - jax", "list:1: "),
        ("[project]\nname = \n", "list:2: is not valid TOML"),
        ('[project]\ndependencies = "jax"', "list:2: .*Make it a list"),
        ('[project]\ndynamic = ["dependencies"]', "list:2: .*pip freeze"),
        ('[tool.poetry.dependencies]\njax = "newest"', "list:2: .*not a range"),
        ('[[package]]\nname = "jax"\n[metadata]\n', "list:1: .*lacks a name or version"),
        ('conflicts = [[1]]\n[[package]]\nname = "jax"', "uv export --extra"),
        ("[project]\ndependencies = ['x; os_name == \"a --pre\"']", "list:2: .*stray text"),
        ("", "list:1: holds no list"),
        ("$ pip freeze\n", "list:1: .*no list"),
        ('[{"name": "jax"}]', "names and versions"),
    ],
)
def test_a_mistake_is_named_with_its_line(text, complaint):
    with pytest.raises(InputError, match=complaint):
        parse(text)


def test_a_list_swallowed_by_a_comment_is_reported():
    (sentence,) = skipped(parse(" ".join(text_of("uv-export.txt").split())))
    assert "lost its line breaks" in sentence


def test_a_quoted_list_is_read():
    assert parse("> pip list\n> jax 0.4.1\n> pip 24.0").pins == {"jax": "0.4.1", "pip": "24.0"}


def test_a_list_with_no_entries_is_empty():
    assert parse("# nothing yet\n") == PackageList()
