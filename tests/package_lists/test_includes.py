import pytest

from repromatrix.errors import InputError
from repromatrix.package_lists import read_package_list
from rigs.notes import skipped


@pytest.fixture
def read(tmp_path):
    def write_and_read_first(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
        return read_package_list(tmp_path / next(iter(files)))

    return write_and_read_first


def test_includes_are_found_from_the_file_that_names_them(read):
    listed = read(
        {
            "all.txt": "-r deps/gpu.txt\n--requirement=deps\\base.txt\n-c bounds.txt",
            "deps/gpu.txt": "-rbase.txt\njaxlib==0.4.25\n-e .",
            "deps/base.txt": "jax",
            "bounds.txt": "jax==0.4.25\n-r more.txt",
            "more.txt": "numpy==1.26.4",
        }
    )
    assert listed.requirements == ("jax", "jaxlib==0.4.25")
    assert listed.constraints == ("jax==0.4.25", "numpy==1.26.4")
    assert listed.pins == {"jax": "0.4.25", "jaxlib": "0.4.25"}
    assert "gpu.txt:3: '-e .'" in skipped(listed)[0]


def test_a_circle_is_refused(read):
    with pytest.raises(InputError, match=r"\.txt:\d: including .* goes in a circle"):
        read({"a.txt": "-r b.txt", "b.txt": "jax\n-r ./a.txt"})


def test_a_missing_include_names_the_line_that_asks_for_it(read):
    with pytest.raises(InputError, match=r"a\.txt:2: includes 'gone\.txt'"):
        read({"a.txt": "jax\n-r gone.txt"})


def test_environment_yml_follows_its_pip_includes(read):
    listed = read({"env.yml": "dependencies:\n- pip:\n  - -r a.txt", "a.txt": "jax==0.5.0"})
    assert listed.pins == {"jax": "0.5.0"}


def test_pyproject_follows_setuptools_dynamic_files(read):
    project = """
        [project]
        dynamic = ["dependencies"]
        [tool.setuptools.dynamic]
        dependencies = {file = ["a.txt"]}
    """
    assert read({"pyproject.toml": project, "a.txt": "jax==0.5.0"}).pins == {"jax": "0.5.0"}


def test_pyproject_does_not_send_a_private_package_to_the_index(read):
    project = """
        [project]
        dependencies = ["jax", "Lab_Tools>=1"]
        [tool.uv]
        constraint-dependencies = ["numpy<2"]
        sources = {lab-tools = {git = "https://code.example/tools"}}
    """
    listed = read({"pyproject.toml": project})
    assert (listed.requirements, listed.constraints) == (("jax",), ("numpy<2",))
    assert "pyproject.toml:3: 'Lab_Tools>=1'" in skipped(listed)[0]
