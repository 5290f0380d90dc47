import io
import sys
from pathlib import Path

import pytest

from repromatrix.errors import InputError
from repromatrix.package_lists import parse_package_list, read_package_list
from rigs.notes import skipped

SAMPLES = Path(__file__).with_name("samples")
ARENA = "arena @ git+https://code.example/arena.git"
COLORAMA = 'colorama; sys_platform == "win32"'


def sample(name):
    return read_package_list(SAMPLES / name)


def test_poetry_s_table():
    listed = sample("poetry-project.toml")
    assert listed.requirements == (
        "jax[cpu]==0.4.30",
        "flax<0.9.0,>=0.8.2",
        'numpy<1.25,>=1.24; python_version < "3.11"',
        'numpy<3,>=1.26; python_version >= "3.11"',
        "tqdm",
    )
    assert (listed.requires_python, listed.python) == ("<4.0,>=3.9", None)
    assert (listed.direct, listed.indexes) == ((f"{ARENA}@v2",), ("https://wheels.example/daily",))


@pytest.mark.parametrize(
    ("name", "requirements"),
    [
        ("Pipfile", {"jax[cpu]==0.4.30", "tqdm", COLORAMA}),
        ("pixi.toml", {"jax==0.4.30", "tqdm", "torch<3,>=2.1"}),
        ("Dockerfile", {"jax[cuda12]==0.4.30", "tqdm>=4"}),
    ],
)
def test_a_manifest(name, requirements):
    listed = sample(name)
    assert (set(listed.requirements), listed.python) == (requirements, "3.10")
    assert (listed.direct, listed.indexes) == ((f"{ARENA}@v2",), ())


@pytest.mark.parametrize("name", ["poetry.lock", "pdm.lock", "Pipfile.lock", "pixi.lock"])
def test_a_lock_gives_linux_s_versions_and_git_s_commit(name):
    listed = sample(name)
    assert (listed.pins, listed.python) == ({"jax": "0.4.30"}, "3.10")
    assert listed.direct == (f"{ARENA}@0a1b2c3",)


@pytest.mark.parametrize("name", ["setup.cfg", "setup-py.txt"])
def test_setuptools_files(name):
    listed = sample(name)
    assert listed.requirements == ("jax[cpu]==0.4.30", COLORAMA)
    assert listed.requires_python == ">=3.9"


def test_pixi_s_tables_add_to_the_project_s():
    text = '[project]\ndependencies = ["six"]\n[tool.pixi.dependencies]\njax = "==0.4.30"'
    assert parse_package_list(text, "list").requirements == ("six", "jax==0.4.30")


def test_conda_s_names_and_versions_are_translated():
    text = (
        "py-opencv 4.9.0 qt6_py311h0_1 conda-forge\npyarrow-core 16.1.0 py311h0_2_cpu conda-forge"
    )
    listed = parse_package_list(text, "list")
    assert listed.requirements == ("opencv-python==4.9.0.*", "pyarrow==16.1.0")


@pytest.mark.parametrize(
    "code",
    [
        "setup(install_requires=open('deps/base.txt').read().splitlines())",
        "with open(os.path.join(HERE, 'deps', 'base.txt')) as f:\n"
        "    lines = [x.strip() for x in f if x.strip()]\nsetup(install_requires=lines)",
        "text = (Path(__file__).parent / 'deps' / 'base.txt').read_text()\n"
        "setuptools.setup(install_requires=text.split('\\n'))",
        "def load(name='base'):\n    found = []\n    for line in open('deps/%s.txt' % name):\n"
        "        if line:\n            found.append(line)\n    return found\n"
        "setup(install_requires=load())",
        "setup(install_requires=[str(x.req) for x in parse_requirements('deps/base.txt', s=1)])",
        "keys = dict(name='a')\nkeys['install_requires'] = ['jax'] + ['six']\nsetup(**keys)",
        "def main():\n    both = ['jax']\n    both += ['six']\n    setup(install_requires=both)",
        "parts = {'a': ['jax'], 'b': ['six']}\nsetup(install_requires=[*parts['a'], *parts['b']])",
        "setup(install_requires='''\n  jax\n  six  # small\n''')",
        "def needs():\n    return sorted('jax six'.split())\nsetup(install_requires=needs())",
        "found = []\nfor line in open('deps/base.txt'):\n    if line:\n        found.append(line)\n"
        "setup(install_requires=found)",
        "found = []\nif os.path.exists('x'):\n    found = read('deps/base.txt')\n"
        "setup(install_requires=found)",
    ],
)
def test_setup_py_s_idioms_are_followed_and_nothing_is_run(tmp_path, code):
    (tmp_path / "deps").mkdir()
    (tmp_path / "deps/base.txt").write_text("jax\nsix\n")
    (tmp_path / "setup.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\n{code}\n")
    listed = read_package_list(tmp_path / "setup.py")
    assert (listed.requirements, skipped(listed)) == (("jax", "six"), ())
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("setup.py", "setup(install_requires=about.NEEDS)", "1: computes install_requires"),
        ("setup.py", "x = 1\nprint 'old'", "2: is not valid Python 3"),
        ("setup.py", "a = ['x']\n" + "a = a + a\n" * 60, "too involved"),
        ("setup.py", "def f():\n    return f() + f()\nsetup(install_requires=f())", "computes"),
        ("setup.cfg", "[options]\ninstall_requires =\njax", "3: is not `key = value`"),
        ("pixi.lock", "version: 6\nenvironments: 1", "not a lock that pixi could read"),
        ("pixi.lock", "version: 6\nenvironments: {}\npackages: []", "no default environment"),
        ("requirements.txt", "Install all of these first\njax==0.4.30", "1: .*not a requirement"),
        *(
            (name, "a" * (2 << 20), "limit of 1 MB")
            for name in ("setup.py", "setup.cfg", "Dockerfile")
        ),
    ],
    ids=lambda value: value[:20],
)
def test_what_cannot_be_read_is_refused(name, text, complaint):
    with pytest.raises(InputError, match=complaint):
        parse_package_list(text, name)


@pytest.mark.parametrize(
    ("name", "pins", "cuda"),
    [
        ("jax-report.txt", {"jax": "0.4.30", "jaxlib": "0.4.30", "numpy": "1.26.4"}, "12"),
        ("torch-report.txt", {"numpy": "1.26.4", "torch": "2.1.0"}, "11"),
        ("pip-show.txt", {"jax": "0.4.30", "ml-dtypes": "0.4.0"}, None),
        ("issue.txt", {"flax": "0.8.2", "jax": "0.4.30"}, "11"),
    ],
)
def test_a_report_or_an_issue(name, pins, cuda):
    listed = sample(name)
    assert (listed.pins, listed.python, listed.cuda) == (pins, "3.10", cuda)
    assert len(listed.requirements) == len(pins)


def test_an_issue_says_which_lines_were_taken():
    assert skipped(parse_package_list((SAMPLES / "issue.txt").read_text(), "issue")) == (
        "issue: the packages are taken from lines 3 to 4.",
        "issue:8: another list, lines 8 to 9, is left out.",
        "issue: Python 3.10 is taken from line 1.",
        "issue: CUDA 11 is taken from line 1.",
    )


@pytest.mark.parametrize(
    "name", ["pip-list.txt", "pip-list-verbose.txt", "pip-freeze.txt", "conda-list.txt"]
)
def test_a_real_list_is_whole_between_sentences(name):
    text = f"This is what I have:\n{(SAMPLES / name).read_text()}Thanks\nand it fails at once"
    assert parse_package_list(text, "issue").requirements == sample(name).requirements


@pytest.mark.parametrize(
    "rows",
    [
        "Package Version\njax 0.4.1\n-ip 20.0\nsos 4.4-lab\nsix 1.16.0Thanks again",
        "# Name Version Build\njax 0.4.1 pypi_0 pypi\nblas 1.0 mkl\nsix 1.16.0 py_0",
        "jax==0.4.1\ntqdm\n-f https://a.example\nsix===1.16.0  # old\nthanks",
    ],
)
def test_an_odd_row_does_not_end_the_list(rows):
    listed = parse_package_list(f"This is what I have:\n{rows}\nand it fails at once", "issue")
    assert listed.pins == {"jax": "0.4.1", "six": "1.16.0"}
    assert "thanks" not in listed.requirements


def test_a_table_that_runs_into_the_next_sentence():
    text = "$ pip list Package Version ---- ---- jax 0.4.1 six 1.16.0Do tell me what to try"
    assert parse_package_list(text, "issue").pins == {"jax": "0.4.1", "six": "1.16.0"}


@pytest.mark.parametrize("name", ["environment.yml", "Pipfile", "Dockerfile", "jax-report.txt"])
def test_a_code_block_of_an_issue_may_hold_any_format(name):
    text = f"This is what I have:\n```\n{(SAMPLES / name).read_text()}```\nand it fails at once"
    assert parse_package_list(text, "issue").requirements == sample(name).requirements


@pytest.mark.parametrize(
    ("line", "direct"),
    [
        ("-e git+https://code.example/arena.git@v2#egg=Arena[gpu]", "arena[gpu] @ {}@v2"),
        ("git+https://code.example/arena.git", "{}"),
        (
            "git+https://code.example/arena.git#egg=arena-1.0&subdirectory=a",
            "arena @ {}#subdirectory=a",
        ),
        (
            "arena@git+https://code.example/arena.git ; os_name=='posix'",
            'arena @ {} ; os_name == "posix"',
        ),
        ("git@code.example:lab/arena.git", "git+ssh://git@code.example/lab/arena.git"),
        ("https://code.example/arena.zip", "https://code.example/arena.zip"),
    ],
)
def test_an_address_is_kept_as_an_installer_takes_it(line, direct):
    listed = parse_package_list(line, "list")
    assert listed.direct == (direct.format("git+https://code.example/arena.git"),)
    assert skipped(listed) and not listed.notes_if_installed


def test_only_paths_that_can_be_installed_are_kept(tmp_path):
    for name in ("setup.py", "lib/setup.py", "empty/README", "wheels/a-1-py3-none-any.whl"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    kept = ["-e ./lib", "wheels/a-1-py3-none-any.whl", "-f wheels"]
    others = [
        "-e .",
        "./empty",
        "./gone",
        "git+https://${TOKEN}@code.example/a",
        "hg+https://a.example",
    ]
    (tmp_path / "list").write_text("\n".join(kept + others))
    listed, top = read_package_list(tmp_path / "list"), tmp_path.as_uri()
    assert listed.direct == (f"{top}/lib", f"{top}/wheels/a-1-py3-none-any.whl")
    assert listed.find_links == (f"{top}/wheels",)
    assert (listed.notes_if_installed, len(skipped(listed))) == (skipped(listed)[3:], 8)


def test_options_may_follow_a_requirement():
    listed = parse_package_list("jax==0.4.30 -f https://a.example -i https://b.example", "list")
    assert (listed.requirements, listed.find_links, listed.indexes) == (
        ("jax==0.4.30",),
        ("https://a.example",),
        ("https://b.example",),
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_dash_is_standard_input(monkeypatch, encoding):
    monkeypatch.setattr(
        sys, "stdin", io.TextIOWrapper(io.BytesIO("jax==0.5.0\r\n".encode(encoding)))
    )
    assert read_package_list(Path("-")).pins == {"jax": "0.5.0"}


@pytest.mark.parametrize(
    "report",
    [
        "INSTALLED VERSIONS\n------\npython      : 3.11.4.final.0\nOS-release  : 22.6.0\n"
        "libhdf5: 1.14.3\n\nnumpy       : 1.26.4\nsklearn     : 1.4.2\nnumba       : None",
        "System:\n    python: 3.11.4 (main)\n   machine: Linux\n\nPython dependencies:\n"
        "     numpy: 1.26.4\n   sklearn: 1.4.2\n\nthreadpoolctl info:\n   version: 0.3.21",
        "- Python version: 3.11.4\n- `numpy` version (GPU?): 1.26.4 (False)\n"
        "- Bazel version: 6.1.0\n- sklearn version: 1.4.2",
        "---Version info---\nnumpy:    1.26.4\nPython:   3.11.4 (main)\n\n"
        "----Optional dependencies----\naltair    <not installed>\nsklearn   1.4.2",
    ],
)
def test_a_library_s_report_of_versions(report):
    listed = parse_package_list(report, "report.txt")
    assert (listed.pins, listed.python) == ({"numpy": "1.26.4", "scikit-learn": "1.4.2"}, "3.11")


@pytest.mark.parametrize(
    ("text", "python"),
    [
        ("jax 0.3.0 pyhd8ed1ab_0 conda-forge\njaxlib 0.3.0 py310h0000000_0 conda-forge", "3.10"),
        ("pytorch 2.1.0 py3.9_cuda11.8_cudnn8.7.0_0 pytorch", "3.9"),
        ("a=1.0=py39h1_0\nb=1.0=py312h1_0\njaxlib=0.4.23=cuda120py312h1_200", "3.12"),
        ("a=1.0=py39h1_0\npython=3.11.4=h1_0_cpython", "3.11"),
        ("a=1.0=py3_0\nb=1.0=pyh310abcd_0", None),
        ("https://wheels.example/jaxlib-0.3.0-cp38-none-manylinux2010_x86_64.whl", "3.8"),
    ],
)
def test_builds_name_the_python(text, python):
    assert parse_package_list(text, "list").python == python


def test_conda_s_names_are_translated_or_said_to_be_assumed():
    listed = parse_package_list("dependencies: [numpy, dgl-cuda11.1, pyg, oddity]", "env.yml")
    assert listed.requirements == ("numpy", "dgl", "torch-geometric", "oddity")
    assert listed.notes_if_installed == (
        "env.yml:1: conda's name is assumed to be PyPI's too for oddity. Check that.",
    )


@pytest.mark.parametrize(
    "text",
    [
        '[project]\ndependencies = ["jax==0.5.3"]\n[tool.uv]\n'
        """override-dependencies = ["jax==0.6.0", "six; sys_platform == 'never'"]""",
        '[project]\ndependencies = ["jax==0.5.3"]\n[tool.pdm.resolution]\n'
        'excludes = ["six"]\noverrides = {jax = "0.6.0"}',
        '# /// script\n# dependencies = ["jax"]\n# [tool.uv]\n'
        '# override-dependencies = ["jax==0.6.0"]\n# exclude-dependencies = ["six"]\n# ///',
        '[manifest]\noverrides = [{name = "jax", specifier = "==0.6.0"},\n'
        """{name = "six", marker = "sys_platform == 'never'"}]\n"""
        '[[package]]\nname = "jax"\nversion = "0.6.0"',
    ],
)
def test_overrides_are_kept_and_decide_the_pins(text):
    listed = parse_package_list(text, "list")
    assert (listed.overrides, listed.excludes) == (("jax==0.6.0",), ("six",))
    assert listed.pins == {"jax": "0.6.0"}
