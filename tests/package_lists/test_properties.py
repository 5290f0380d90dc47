import contextlib
import gc
import json
import re
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from repromatrix.errors import InputError
from repromatrix.package_lists import parse_package_list
from rigs.notes import skipped

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=40)
SAMPLES = sorted(
    path for path in Path(__file__).with_name("samples").iterdir() if path.suffix != ".md"
)

names = st.from_regex(r"[Jj]x[a-zA-Z0-9]{0,4}([-_.][a-z0-9]{1,3})?", fullmatch=True)
versions = st.from_regex(r"(0|[1-9][0-9]?)(\.[0-9]){2}(rc1|\.post2|\.dev3)?", fullmatch=True)
environments = st.lists(
    st.tuples(names, versions),
    min_size=1,
    max_size=8,
    unique_by=lambda row: canonicalize_name(row[0]),
)


def writer(heading, row, separator="\n", end="\n"):
    return lambda rows: heading + separator.join(row.format(*cells) for cells in rows) + end


WRITERS = {
    "freeze": writer("", "{}=={}"),
    "freeze-collapsed": writer("", "{}=={}", " "),
    "hashed": writer("", "{}=={} \\\n    --hash=sha256:00  # via x"),
    "pip-list": writer("Package  Version\n-------  -------\n", "{:20} {}"),
    "pip-list-collapsed": writer("Package Version ------- ------- ", "{} {}", " "),
    "pip-list-grepped": writer("", "{}\t{}"),
    "pip-json": lambda rows: json.dumps([{"name": a, "version": b} for a, b in rows]),
    "conda-list": writer("# Name Version Build Channel\n", "{} {} py310h0_0 conda-forge"),
    "conda-list-collapsed": writer("# Name Version Build Channel ", "{} {} py_0", " "),
    "conda-list-grepped": writer("", "{} {} pypi_0 pypi"),
    "conda-export": writer("# platform: linux-64\n", "{}={}=py_0"),
    "environment": writer("dependencies:\n", "  - {}={}"),
    "environment-pip": writer("dependencies:\n  - pip:\n", "    - {}=={}"),
    "pyproject": writer("[project]\ndependencies = [", '"{}=={}"', ", ", "]"),
    "uv-lock": writer("version = 1\n", '[[package]]\nname = "{}"\nversion = "{}"'),
    "poetry": writer("[tool.poetry.dependencies]\n", '"{}" = "{}"'),
    "poetry-lock": writer("", '[[package]]\nname = "{}"\nversion = "{}"', end="\n[metadata]"),
    "pdm-lock": writer(
        '[metadata]\nlock_version = "4"\n', '[[package]]\nname = "{}"\nversion = "{}"'
    ),
    "pipfile": writer("[packages]\n", '"{}" = "=={}"'),
    "pipfile-lock": lambda rows: json.dumps(
        {"_meta": {}, "default": {name: {"version": f"=={version}"} for name, version in rows}}
    ),
    "pixi": writer("[workspace]\nchannels = []\n[dependencies]\n", '"{}" = "=={}"'),
    "pixi-pypi": writer("[pypi-dependencies]\n", '"{}" = "=={}"'),
    "setup-cfg": writer("[options]\ninstall_requires =\n", "    {}=={}"),
    "setup-py": writer("import setuptools\nsetup(install_requires=[", '"{}=={}"', ", ", "])"),
    "dockerfile": writer("FROM base\nRUN pip install ", "'{}=={}'", " \\\n    "),
    "pylock": writer('lock-version = "1.0"\n', '[[packages]]\nname = "{}"\nversion = "{}"'),
}


@pytest.mark.parametrize("form", WRITERS)
@seeded
@given(rows=environments)
def test_what_is_written_is_read_back(form, rows):
    listed = parse_package_list(WRITERS[form](rows), "list")
    assert listed.pins == {canonicalize_name(name): version for name, version in rows}
    assert (len(listed.requirements), skipped(listed)) == (len(rows), ())


@pytest.mark.parametrize(
    "form", ["freeze", "pip-list", "pip-list-collapsed", "conda-list", "conda-export"]
)
@pytest.mark.parametrize("fence", ["", "```\n"])
@seeded
@given(rows=environments)
def test_a_list_is_found_between_sentences(form, fence, rows):
    issue = f"It fails for me\n{fence}{WRITERS[form](rows)}{fence}Thanks\nAny idea why?"
    listed = parse_package_list(issue, "issue")
    assert set(listed.requirements) == {f"{canonicalize_name(a)}=={b}" for a, b in rows}


debris = st.one_of(
    st.text(max_size=3),
    st.sampled_from([*"\n\t #;=@[]{}\"'\\:-*+,|", "\x1b[2J", " --pre ", "\n-e ", "===", "\x00"]),
)


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)
@seeded
@given(
    edits=st.lists(st.tuples(st.floats(0, 1), st.integers(0, 12), debris), min_size=1, max_size=3)
)
def test_a_damaged_list_gives_safe_requirements_or_an_error_with_a_line(path, edits):
    text = path.read_text(encoding="utf-8")
    for where, removed, inserted in edits:
        position = int(where * len(text))
        text = text[:position] + inserted + text[position + removed :]
    try:
        listed = parse_package_list(text, "list")
    except InputError as error:
        assert re.match(r"list:\d+: ", str(error)) and str(error).isprintable()
        return
    assert all(sentence.isprintable() for sentence in skipped(listed))
    for requirement in (*listed.requirements, *listed.constraints):
        assert str(Requirement(requirement)) == requirement
        assert not re.search(r"(^|\s)-|://|\n", requirement)
    for address in (*listed.direct, *listed.indexes, *listed.find_links):
        assert address.isprintable() and not re.search(r"(^|\s)[-#]|\$\{", address)


@pytest.mark.parametrize(
    ("heading", "filler"),
    [
        ("", "a"),
        ("", " "),
        ("", "a==1 "),
        ("", "a\\\n"),
        ("", "("),
        ("", "[a"),
        ("", "\n"),
        ("Package Version ", "a 1 "),
        ("# Name Version Build ", "a 1 py_0 "),
        ("-i ", "://"),
        ("-e ", "a@"),
        ("It is so slow here\n", "a==1\nb\n"),
        ("It is so slow here\n", "jax: 1.0\n"),
        ("It is so slow here\n", "```\n"),
        ("It is so slow here Package Version ", "a-long-name-for-a-package 1.0 "),
        ("FROM base\n", "RUN pip install a==1\n"),
        ("[options]\n", "[options]\n"),
        ("[options]\ninstall_requires =\n", " a\n"),
        ("import setuptools\nsetup(name='a')\n", "a = a + ['b']\n"),
    ],
)
def test_time_grows_in_proportion_to_the_list(heading, filler, request):
    # One collection of all that earlier tests left can take longer than the parsing.
    gc.disable()
    request.addfinalizer(gc.enable)

    def cpu_seconds(size):
        started = time.process_time()
        with contextlib.suppress(InputError):
            parse_package_list(heading + filler * (size // len(filler)), "list")
        return time.process_time() - started

    # Eight times the size; work that is quadratic would take 64 times as long.
    assert cpu_seconds(32_000) < 24 * cpu_seconds(4_000) + 0.1
