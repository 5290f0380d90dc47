"""A search on Docker mounts each probe's wheels, and must find what whole images would."""

import os
import re
import uuid

import pytest

import repromatrix
from rigs.engine import BASE, BASE_WITH_PYTHON
from rigs.index import buildable_files

pytestmark = [pytest.mark.docker, pytest.mark.usefixtures("engine", "own_cache")]

SEARCH = ("--backend=docker", "--good=1.0", "--bad=4.0")
IN_A_BUILD = "import os; assert os.getcwd() == '/build/project'"


@pytest.fixture
def lib(index):
    index.add_history("lib", ["", "", "1 / 0", "1 / 0"])


def kept(user):
    """Count the images and the environments that `gc` knows."""
    kinds = [name.split()[0] for name in user.json("gc", "--all", "--dry-run")["removed"]]
    return kinds.count("image"), kinds.count("environment")


@pytest.fixture
def own_base(engine, monkeypatch):
    """Another name for the base, so that `gc` here removes no image that another test is using."""
    name = f"repromatrix-test/base:{uuid.uuid4().hex}"
    engine.images.get(BASE_WITH_PYTHON).tag(name)
    monkeypatch.setenv("REPROMATRIX_BASE_IMAGE", name)
    yield
    engine.images.remove(name)


def test_one_image_serves_every_probe_with_its_bytecode_ready(user, lib, own_cache, own_base):
    user.study(
        """
        import importlib.util, os
        found = importlib.util.find_spec("lib")
        assert found.origin.startswith("/opt/venv/lib/") and os.path.exists(found.cached)
        assert not os.access(found.origin, os.W_OK)
        import lib
        """,
        {"lib": "*"},
    )
    answer = user.json("bisect", *SEARCH, "--all")
    assert (answer["last_good"], answer["first_bad"]) == ("2.0", "3.0")
    assert kept(user) == (1, 4)
    blame = repromatrix.blame(backend="docker", good="lib=1.0", bad="lib=4.0", force=True)
    assert ([each.first_bad for each in blame.culprits], kept(user)) == (["3.0"], (1, 4))
    user.cli("gc", "--all")
    assert kept(user) == (0, 0)
    assert not [*own_cache.glob("images/*.json"), *own_cache.glob("environments/*/")]


def test_a_probe_sees_the_files_that_a_whole_image_has(user, index):
    scripts = "[console_scripts]\ntool = lib:main\n"
    for version in ("1.0", "4.0"):
        data = [f"lib-{version}.data/data/share/lib/table", "alone.py"]
        also = dict.fromkeys(data, "") | {f"lib-{version}.dist-info/entry_points.txt": scripts}
        index.add("lib", version, code="def main(): print('tool', VERSION)", also=also)
    user.write(
        "r.py",
        """
        import glob, subprocess, zlib, lib
        names = sorted(glob.glob("/opt/venv/**", recursive=True))
        print("metric: names=%d" % zlib.crc32(" ".join(names).encode()))
        print("metric: script=%d" % zlib.crc32(open("/opt/venv/bin/tool", "rb").read()))
        print("metric: tool=" + subprocess.check_output("tool", text=True).split()[1])
        assert "/opt/venv/share/lib/table" in names
        assert lib.VERSION == "1.0"
        """,
    )
    user.study(script="r.py", matrix={"lib": "*"})
    probe = repromatrix.bisect(backend="docker", good="1.0", bad="4.0").probes[0]
    assert kept(user)[0] == 1
    assert user.one(backend="docker", only="lib=1.0").cached
    whole = user.one(backend="docker", only=f"lib={probe.version}", force=True)
    assert (probe.samples[0].metrics, kept(user)[0]) == (whole.metrics, 2)
    assert (whole.outcome, sorted(whole.metrics)) == ("pass", ["names", "script", "tool"])


def test_a_project_is_built_in_the_container(user, lib):
    files = buildable_files("mine", "1", code="import lib", build_code=IN_A_BUILD)
    files["pyproject.toml"] += '[project]\nname = "mine"\nversion = "1"\n'
    for name, text in files.items():
        user.write(f"repo/{name}", text)
    # With a date for each probe, the project would be built with each date's tools.
    user.study(
        None, {"lib": "*"}, {"as_of": "today"}, project="repo", command="python -c 'import mine'"
    )
    answer = user.json("bisect", *SEARCH)
    assert (answer["last_good"], answer["first_bad"], kept(user)[0]) == ("2.0", "3.0", 1)


@pytest.mark.heavy
def test_a_source_archive_is_built_in_the_container_once(user, lib, index):
    index.add_source("old", "1", "2017-01-01", code="import lib")
    code = "import old; assert '/old ' not in open('/proc/self/mounts').read()"
    user.study(code, {"lib": "*"}, {"as_of": "today"}, requires=["old"])
    answer = user.json("bisect", *SEARCH, "--all")
    assert (answer["last_good"], answer["first_bad"], kept(user)) == ("2.0", "3.0", (1, 4))


def test_a_build_that_needs_a_wheels_files_gets_a_whole_image(user, index):
    index.add("lib", "1.0")
    index.add("lib", "4.0", code="1 / 0")
    needs_lib = "import glob; assert glob.glob('/opt/venv/lib/*/site-packages/lib')"
    files = buildable_files("mine", "1", code="import lib", build_code=needs_lib)
    files["pyproject.toml"] += '[project]\nname = "mine"\nversion = "1"\n'
    for name, text in files.items():
        user.write(f"repo/{name}", text)
    user.study(project="repo", command="python -c 'import mine'", matrix={"lib": "*"})
    assert (user.json("bisect", *SEARCH)["first_bad"], kept(user)) == ("4.0", (2, 0))


def test_a_program_that_writes_among_its_packages_is_judged_in_a_whole_image(user, index):
    writes = "open(__file__ + '.cache', 'w').close()"
    index.add("lib", "1.0", code=writes)
    index.add("lib", "4.0", code="1 / 0")
    user.study("import lib", {"lib": "*"})
    probes = repromatrix.bisect(backend="docker", good="1.0", bad="4.0").probes
    (probe,) = [each for each in probes if each.version == "1.0"]
    whole = user.one(backend="docker", only="lib=1.0", force=True)
    assert (probe.outcome, probe.reason) == (whole.outcome, whole.reason)
    assert whole.outcome == ("fail" if os.getuid() else "pass")


def test_a_studys_own_template_applies_to_every_probe(user, index):
    index.add("lib", "1.0")
    index.add("lib", "4.0")
    step = "RUN python -c 'import lib; print(lib.VERSION)' > /ours"
    extends = '{% extends "built-in/cpu.Dockerfile.j2" %}'
    user.write("own/cpu.Dockerfile.j2", f"{extends}{{% block extra %}}{step}{{% endblock %}}")
    code = "assert open('/ours').read() == '1.0\\n'"
    user.study(code, {"lib": "*"}, {"settings": {"templates": "own"}})
    assert (user.json("bisect", *SEARCH)["first_bad"], kept(user)) == ("4.0", (2, 0))


@pytest.mark.registry
@pytest.mark.heavy
def test_wheels_are_chosen_for_the_images_python(user, index, monkeypatch):
    monkeypatch.setenv("REPROMATRIX_SOURCES", "index,conda-forge")
    monkeypatch.setenv("REPROMATRIX_BASE_IMAGE", BASE)
    platform = f"manylinux_2_28_{os.uname().machine}"
    for version, code in (("1.0", ""), ("4.0", "1 / 0")):
        options = {"python": "<3.8", "also": {"old.py": "print 'Python 2'"}}
        index.add("lib", version, code=code, tag=f"cp37-cp37m-{platform}", **options)
    user.study("import lib", {"python": "3.7", "lib": "*"})
    done = user.cli("bisect", *SEARCH, "--verbose", "-j1")
    assert (len(re.findall("compiling [0-9] files", done.stderr)), kept(user)) == (2, (1, 2))
    assert "ZeroDivisionError" in done.stdout
