"""Declared requirements are loosened, and every other byte is kept."""

from types import SimpleNamespace

import pytest
from packaging.version import Version

from repromatrix.package_lists.repository import read_repository
from repromatrix.resolve.index import File, Release
from repromatrix.search.port.requirements.loosening import loosen

VERSIONS = {"numpy": "2.3.1", "jax": "0.7.0", "torch": "2.8.0", "scipy": "1.16.0", "six": "1.17.0"}


@pytest.fixture
def loosened(tmp_path):
    (tmp_path := tmp_path / "repository").mkdir()

    def loosened(files, floors=None, added=(), needs_python=None, **options):
        def releases(name):
            version = Version(VERSIONS[name])
            file = File("x.whl", None, (needs_python or {}).get(name), yanked=False, size=None)
            return {version: Release(version, (file,))}

        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        repository = read_repository(tmp_path, [tmp_path / "train.py"])
        settings = SimpleNamespace(allows=lambda _: True)
        sources = SimpleNamespace(index=SimpleNamespace(releases=releases), settings=settings)
        evidence = SimpleNamespace(
            folder=tmp_path, root=tmp_path, repository=repository, sources=sources
        )
        return loosen(evidence, VERSIONS, "3.13", floors=floors or {}, added=added, **options)

    return loosened


def sides(text):
    """Return a text as it is before and after, where each change is written «old→new»."""
    parts = [part.split("→") for part in text.replace("»", "«").split("«")]
    return "".join(x[0] for x in parts), "".join(x[-1] for x in parts)


FILES = {
    "requirements.txt": """# numpy==1.19 is old
NumPy «== 1.19.5→== 2.3.1»  # why
jax[cpu]>=0.3«,<0.5→» ; sys_platform == "linux"
jax==0.2.0 ; python_version < "3.8"
torch==«1.13.1→2.8.0»+cpu
six>=1.10,<2
unknown==1.0«→
scipy==1.16.0»
""",
    "pyproject.toml": """[build-system]
requires = ["numpy==1.19.5"]
[project]
name = "x"
description = "numpy<2"
requires-python = ">=3.8«,<3.11→»"
dependencies = [
    'numpy«~=→>=»1.19',  # "jax<0.5"
    "jax«<0.5→»; sys_platform == \\"linux\\""«→,»  # last«→
    "scipy",»
]
[project.optional-dependencies]
gpu = ["torch==«1.*→2.*»"]
[dependency-groups]
dev = [{include-group = "numpy"}, "torch (>=1«,<2→»)", "jax« (<0.5)→»"]
""",
    "poetry/pyproject.toml": """[tool.poetry]
name = "x"
[tool.poetry.dependencies]
python = "«~→>=»3.8"
six = "^1.10"
jax = { version = "«0.4.13→0.7.0»", extras = ["cpu"] }
torch = [{ version = "^1.8", python = "<3.9" }, { version = "«<2→*»", python = ">=3.9" }]
numpy = "«^→>=»1.19"  # why«→
scipy = "*"»

[tool.poetry.group.dev.dependencies.jax]
version = "^0.3 || ^0.4«→ || >=0.7.0»"
""",
    "setup.cfg": """[metadata]
name = x
[options]
python_requires = >=3.7«, <3.10→»
install_requires =
    numpy>=1.16«,<2→»
    jax==«0.4.13→0.7.0»  # why«→
    scipy==1.16.0»
[options.extras_require]
gpu = torch«<2→»
""",
    "setup.py": """from setuptools import setup
# "numpy<2"
REQUIRED = ["numpy«<2→»", 'six'«→, 'scipy'»]
setup(name="x", keywords=["six"], install_requires=REQUIRED, python_requires="==«3.8→3.13».*",
      extras_require={"gpu": ["torch==«1.13.1→2.8.0»"], ":python_version<'3'": ["jax<0.2"]})
""",
    "environment.yml": """name: x
channels:
  - conda-forge
dependencies:
  - python=«3.8.5→3.13»
  - conda-forge::numpy=«1.19→2.3.1»  # why
  - pytorch >=1.8«,<2→»
  - six=1.17
  - cudatoolkit=11.3
  - pip:
      - "jax==«0.4.13→0.7.0»"«→
      - scipy==1.16.0»
""",
    "Pipfile": """[packages]
numpy = "==«1.19.5→2.3.1»"
jax = {version = "«<0.5→*»", extras = ["cpu"]}
six = "*"«→
scipy = "*"»

[requires]
python_version = "«3.8→3.13»"
""",
    "train.py": """# /// script
# requires-python = ">=3.8«,<3.12→»"
# dependencies = [
#   "numpy«<2→»",«→
#   "scipy",»
# ]
# ///
print("numpy<2")
""",
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r")]
)
def test_only_what_excludes_the_versions_is_changed(loosened, name, encoding, newline):
    before, after = (x.replace("\n", newline).encode(encoding) for x in sides(FILES[name]))
    name = name.rpartition("/")[2]
    done = loosened({name: before}, added=["scipy"])
    assert done.files[name].decode(encoding) == after.decode(encoding)
    assert (done.files, done.before, done.left) == ({name: after}, {name: before}, [])
    assert not loosened(done.files, added=["scipy"]).files


@pytest.mark.parametrize(
    "line",
    [
        "jax«→>=0.5.0»",
        "jax[cpu]«→>=0.5.0»; os_name == 'posix'",
        "jax>=«0.3→0.5.0»",
        "jax«>0.3,<0.5→>=0.5.0»",
        "jax«→>=0.5.0,»<1",
        "jax«~=0.4.1→>=0.5.0»",
        "jax>=0.6«,!=0.7.0→»",
        "jax==«0.4.*→0.7.0»",
    ],
)
def test_a_floor_is_raised_or_added(loosened, line):
    before, after = sides(line)
    done = loosened({"requirements.txt": before}, floors={"jax": "0.5.0"})
    assert done.files == {"requirements.txt": after.encode()}


def test_includes_and_the_lists_beside_are_edited_and_other_folders_are_not(loosened):
    done = loosened(
        {
            "requirements.txt": "six\n-r more/base.txt\n-c pins.txt\n",
            "more/base.txt": "\nnumpy<2\n",
            "pins.txt": "jax==0.4.13\n",
            "requirements-dev.txt": "numpy\n",
            "docs/requirements.txt": "numpy<2\n",
            ".python-version": "3.8.10\n",
        },
        floors={"numpy": "2.0"},
    )
    assert done.files[".python-version"] == b"3.13\n"
    assert sorted(done.edits) == [
        (".python-version", 1, "python 3.8.10 excludes 3.13."),
        ("more/base.txt", 2, "numpy <2 excludes 2.3.1."),
        ("pins.txt", 1, "jax ==0.4.13 excludes 0.7.0."),
        ("requirements-dev.txt", 1, "The ported code is known to work from numpy 2.0 on."),
    ]


@pytest.mark.parametrize("name", ["../other.txt", "submodule/other.txt"])
def test_another_repositorys_list_is_left_alone(loosened, name):
    done = loosened({"requirements.txt": f"-r {name}", name: "numpy<2", "submodule/.git": ""})
    why = "It excludes numpy 2.3.1, and must be changed by hand."
    assert (done.files, done.left) == ({}, [(name, 1, why)])


@pytest.mark.parametrize(
    ("text", "floors"),
    [
        ('requires-python = ">=«3.8→3.11»"\ndependencies = ["numpy==«1.19→2.3.1»"]', {}),
        ('requires-python = ">=«3.8→3.10»"\ndependencies = ["jax«→>=0.7.0»"]', {"jax": "0.7.0"}),
        ('requires-python = ">=3.8"\ndependencies = ["numpy>=1.19«,<2→»"]', {}),
        ('requires-python = ">=3.12"\ndependencies = ["numpy==«1.19→2.3.1»"]', {}),
    ],
)
def test_the_lowest_python_rises_with_a_range_that_has_no_release_for_it(loosened, text, floors):
    before, after = sides(f'[project]\nname = "x"\n{text}')
    needs = {"numpy": ">=3.11", "jax": ">=3.10"}
    done = loosened({"pyproject.toml": before}, floors, needs_python=needs)
    assert done.files == {"pyproject.toml": after.encode()}


def test_a_pin_for_another_platform_is_listed_if_the_code_needs_more(loosened):
    files = {"requirements.txt": "six\njax==0.4.13; os_name == 'nt'\n"}
    assert loosened(files).left == []
    done = loosened(files, floors={"jax": "0.7.0"})
    assert (done.files, [x[:2] for x in done.left]) == ({}, [("requirements.txt", 2)])


def test_what_is_declared_only_for_an_old_python_is_added(loosened):
    line = "six; python_version < '3.8'\n"
    done = loosened({"requirements.txt": line}, added=["six"])
    assert done.files == {"requirements.txt": f"{line}six\n".encode()}


def test_the_name_of_a_pyenv_environment_is_not_taken_for_a_version(loosened):
    assert not loosened({"requirements.txt": "six", ".python-version": "3.8.1/envs/mine"}).files


def test_a_generated_lock_is_left_with_its_command_only_if_it_excludes_the_versions(loosened):
    def locks(version):
        hashed = f"#    pip-compile --generate-hashes\nnumpy=={version} \\\n    --hash=sha256:00\n"
        poetry = f'[[package]]\nname = "numpy"\nversion = "{version}"\n'
        poetry += '[metadata]\nlock-version = "2.0"\npython-versions = "^3.8"\n'
        return loosened({"requirements.txt": hashed, "poetry.lock": poetry})

    why = "It is generated, and excludes numpy 2.3.1. Run `{}`."
    assert not locks("1.19.5").files
    assert sorted(locks("1.19.5").left) == [
        ("poetry.lock", 2, why.format("poetry update --lock")),
        ("requirements.txt", 2, why.format("pip-compile --generate-hashes --upgrade")),
    ]
    assert locks("2.3.1").left == []


def test_what_cannot_be_edited_is_found_by_reading_the_file_again(loosened):
    done = loosened({"requirements.txt": "numpy<2\ntorch==1.13.1+cu117\n"})
    assert done.files == {"requirements.txt": b"numpy\ntorch==1.13.1+cu117\n"}
    why = "It excludes torch 2.8.0, and must be changed by hand."
    assert done.left == [("requirements.txt", 2, why)]


def test_a_header_is_edited_on_top_of_the_ported_code(loosened):
    script = '# /// script\n# dependencies = ["numpy{}"]\n# ///\n{}\n'.format
    edited = {"train.py": script("<2", "np.prod").encode()}
    done = loosened({"train.py": script("<2", "np.product")}, edited=edited)
    assert done.files == {"train.py": script("", "np.prod").encode()}
    assert done.before == {"train.py": script("<2", "np.product").encode()}


def test_a_package_with_no_list_is_told_what_it_now_needs(loosened):
    done = loosened({"setup.py": "from setuptools import setup\nsetup(name='x')"}, added=["six"])
    assert done.left == [("setup.py", 1, "The ported code needs six. Add that by hand.")]
