import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.requirements import Requirement

from repromatrix.package_lists.repository import read_repository
from repromatrix.study.project import ProjectNeeds, read_project
from repromatrix.study.schema import ReproSpec
from rigs.notes import skipped

SAMPLES = Path(__file__).with_name("samples")
FILES = {
    name: (SAMPLES / sample).read_text()
    for name, sample in {
        "pyproject.toml": "poetry-project.toml",
        "setup.py": "setup-py.txt",
        "uv.lock": "project.lock",
        **{x: x for x in ("setup.cfg", "Pipfile", "pixi.toml", "Dockerfile", "environment.yml")},
        **{
            x: x
            for x in ("requirements.txt", "poetry.lock", "pdm.lock", "Pipfile.lock", "pixi.lock")
        },
    }.items()
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


@pytest.fixture
def read(tmp_path):
    return lambda files, *near: read_repository(write(tmp_path, files), [*map(Path, near)])


def test_metadata_and_the_main_lists_are_merged(read):
    repository = read(
        {
            "setup.py": "setup(name='My_Walker',"
            "install_requires=['jax>=0.4', 'six==1.16', 'numpy'],"
            "extras_require={'all': ['rich', 'my-walker[x]']},"
            "classifiers=['Programming Language :: Python :: 3.' + x for x in ('10', '9')])",
            "requirements/base.txt": "jax==0.4.30\nsix<1.12\nmy-walker==0.1",
            "requirements/gpu.txt": "cupy",
            "requirements/test.txt": "-r base.txt\npytest",
            "env.yml": "dependencies:\n- python=3.9\n- numpy=1.26.4",
            "configs/env.yaml": "name: cartpole",
            "docker/Dockerfile": "FROM python:3.8\nRUN pip install tqdm",
        }
    )
    required = repository.required
    assert (repository.is_package, repository.name) == (True, "my-walker")
    assert required.requirements == ("jax==0.4.30", "six==1.16", "numpy==1.26.4")
    assert "requirements/base.txt:2: 'six<1.12' gives way to 'six==1.16'" in " ".join(
        skipped(required)
    )
    assert {"rich", "cupy", "pytest", "tqdm"} <= set(repository.optional)
    assert "my-walker[x]" not in repository.optional
    assert required.python == "3.9"
    assert repository.classifier_pythons == ("3.9", "3.10")
    assert repository.used[:4] == (
        "setup.py gives requirements.",
        "requirements/base.txt gives requirements.",
        "env.yml gives requirements.",
        "env.yml names Python 3.9.",
    )


def test_a_list_beside_the_program_is_required_and_wins(read):
    files = {
        "requirements.txt": "jax==0.4.30\nsix",
        "examples/a/requirements.txt": "jax==0.4.1\nflax",
        "examples/b/requirements.txt": "optax",
    }
    assert read(files).required.requirements == ("jax==0.4.30", "six")
    near = read(files, "examples/a/models/train.py")
    assert near.required.requirements == ("jax==0.4.1", "flax", "six")
    assert near.optional == ("optax",)


@pytest.mark.parametrize(
    ("files", "required"),
    [
        (
            {"requirements-tpu.txt": "a", "requirements-gpu.txt": "b", "requirements_cpu.txt": "c"},
            "c",
        ),
        ({"requirements.in": "a", "requirements.txt": "c"}, "c"),
        ({"requirements-dev.txt": "a", "docs/requirements.txt": "b"}, ""),
        ({"code/requirements.txt": "c", "docs/requirements.txt": "b"}, "c"),
        ({"one/requirements.txt": "a", "two/requirements.txt": "b"}, ""),
        ({"docker/Dockerfile": "FROM x\nRUN pip install c"}, "c"),
        ({"Dockerfile": "FROM x\nRUN pip install -r /app/pins.txt", "pins.txt": "c"}, "c"),
        (
            {
                "env/pyvenv.cfg": "",
                "env/requirements.txt": "a",
                "third_party/requirements.txt": "b",
            },
            "",
        ),
        ({"requirements.txt": "-e .[x]", "setup.py": "setup(extras_require={'x': ['c']})"}, "c"),
    ],
)
def test_which_list_is_the_main_one(read, files, required):
    assert "".join(read(files).required.requirements) == required


def test_a_lock_gives_versions_and_commits_and_outranks_an_old_export(read):
    files = {name: FILES[name] for name in ("pyproject.toml", "poetry.lock")}
    repository = read({**files, "requirements.txt": "jax==0.2.0\nsix==1.0"})
    assert (repository.locked, repository.required.python) == ({"jax": "0.4.30"}, "3.10")
    assert repository.required.direct == ("arena @ git+https://code.example/arena.git@0a1b2c3",)
    assert "six" not in repository.required.pins
    assert "requirements.txt disagrees with poetry.lock, which is followed." in repository.used


@pytest.mark.parametrize(
    ("files", "python"),
    [
        ({".python-version": "3.8.10\n", "Pipfile": FILES["Pipfile"]}, "3.8"),
        ({"runtime.txt": "python-3.7.4"}, "3.7"),
        ({".python-version": "my-env", "Dockerfile": "FROM python:3.9-slim"}, "3.9"),
        ({".python-version": "3.8", "setup.py": FILES["setup.py"]}, None),
    ],
)
def test_the_python_that_the_files_name(read, files, python):
    assert read(files).required.python == python


def test_what_is_faulty_is_left_out_with_a_sentence(read, tmp_path):
    os.mkfifo(tmp_path / "environment.yml")
    (tmp_path / "loop").symlink_to(".")
    (tmp_path / "requirements-dev.txt").write_bytes(b"caf\xe9")
    repository = read(
        {
            "requirements.txt": "jax\nthen run it\n-r gone.txt\nsix=1.16\nnumpy>=1.16.*",
            "setup.py": "print 'old'",
            "pyproject.toml": "[project",
        }
    )
    assert repository.required.requirements == ("jax", "six==1.16", "numpy>=1.16")
    assert [x.split(": ")[0][-2:] for x in skipped(repository.required)] == [":2", ":3", ":4"]
    unread = [x.partition(":")[0] for x in repository.used if x.endswith("It is left out.")]
    assert unread == ["pyproject.toml", "setup.py", "requirements-dev.txt"]


@pytest.mark.parametrize("name", FILES)
@settings(derandomize=True, database=None, deadline=None, max_examples=25)
@given(
    where=st.floats(0, 1),
    removed=st.integers(0, 30),
    inserted=st.sampled_from([*"\n=[]{}\"'\\;@#\x00", "", "= 1\n", "= []\n", "= {}\n"]),
)
def test_no_damage_makes_reading_fail(name, where, removed, inserted):
    text = FILES[name]
    position = int(where * len(text))
    files = {
        "env.yml": "dependencies:\n- pip",
        name: text[:position] + inserted + text[position + removed :],
    }
    with tempfile.TemporaryDirectory() as folder:
        repository = read_repository(write(Path(folder), files))
    assert any(sentence.startswith(name) for sentence in repository.used)
    assert not any(
        folder in sentence for sentence in (*repository.used, *skipped(repository.required))
    )
    for text in (*repository.required.requirements, *repository.optional):
        assert str(Requirement(text)) == text


def project_of(folder, files, **keys):
    spec = ReproSpec.model_validate({"project": ".", "command": "python app/run.py", **keys})
    return read_project(write(folder, files), spec, str)


@pytest.mark.parametrize("name", ["setup.py", "setup.cfg", "pyproject.toml"])
def test_a_project_declares_its_dependencies_in_any_form(tmp_path, name):
    files = {"pyproject.toml": "", name: FILES[name]}
    files["pyproject.toml"] += "\n[build-system]\n"
    project = project_of(tmp_path, files, extras="pretty")
    assert {"jax[cpu]==0.4.30", "rich>=13"} <= set(project.declared)
    assert project.requires_python.endswith(">=3.9") and project.listed is None
    assert project_of(tmp_path, files, install="alone").declared == ()


def test_a_bound_that_depends_on_a_condition_is_not_declared(tmp_path):
    code = "setup(install_requires=['jax<0.4'] if OLD else ['jax>=0.4'])"
    assert project_of(tmp_path, {"setup.py": code}) == ProjectNeeds(is_installed=True)


def test_a_folder_that_is_no_package_offers_its_lists(tmp_path):
    files = {"requirements.txt": "six", "app/requirements.txt": "jax", "app/run.py": ""}
    project = project_of(
        tmp_path, {**files, ".python-version": "3.9", "docs/requirements.txt": "a"}
    )
    assert (project.listed.requirements, project.listed.python) == (("jax", "six"), "3.9")
    assert project.notes == (
        "app/requirements.txt gives requirements.",
        "requirements.txt gives requirements.",
        ".python-version names Python 3.9.",
    )
    for keys in ({"requires": "six"}, {"requirements": "requirements.txt"}, {"install": "alone"}):
        assert project_of(tmp_path, files, **keys) == ProjectNeeds()
