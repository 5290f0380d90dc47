import re
import time

import pytest

import repromatrix
from repromatrix.study.cells import Cell
from repromatrix.study.job import Job
from repromatrix.study.load import load_study
from rigs.user_folder import CHECKOUT, PYTHON

REPRO = "repros:\n  r:\n    script: bug.py\n"


@pytest.fixture
def lib(user, index):
    user.write("bug.py", "import lib")
    for version in ("0.9", "0.10", "1.0", "1.1", "1.10", "2.0rc1"):
        index.add("lib", version)
    index.add("lib", "1.2", yanked=True)


def cells(user, text, *flags):
    user.write("matrix.yaml", text)
    return [job["cell"] for job in user.json("plan", *flags)["jobs"]]


MISTAKES = [
    ("matrx: {}\n" + REPRO, 1, "unknown key 'matrx'. Did you mean 'matrix'?"),
    (REPRO + "    timout: 3\n", 4, "Did you mean 'timeout'?"),
    (REPRO + "    expect: {typ: X}\n", 4, "Did you mean 'type'?"),
    ("python: [3.11]\n" + REPRO, 1, "indent it under `matrix:`"),
    (REPRO + "    script: bug.py\n", 4, "duplicate key 'script', first on line 3"),
    (REPRO.replace("bug", "bgu"), 3, "no file 'bgu.py'. Did you mean 'bug.py'?"),
    (REPRO.replace("bug.py", "bug.py --lr 3"), 3, "arguments go under `args`"),
    (REPRO + "    requires: [lib>=1,<2]\n", 4, "split it at a comma"),
    (REPRO + "    expect: {message: no a, b}\n", 4, "quotes around a message"),
    (REPRO + "    command: [ls]\n", 2, "exactly one of script, command"),
    (REPRO + "    constraints: constraints.txt\n", 4, "is a file's name. List its ranges"),
    (REPRO + "    constraints: ./pins.txt\n", 4, "List its ranges"),
    (REPRO + "    build_constraints: ['lib @ ./lib']\n", 4, "is an address. Give a range"),
    (REPRO + "    files: data/**.csv\n", 4, "** must stand alone"),
    (REPRO + "    bounds: {loss: {min: 1, max: 0}}\n", 4, "min is above max"),
    ("settings: {ca_bundle: ~certs/ca.pem}\n" + REPRO, 1, "there is no file"),
    (REPRO + "    timeout: soon\n", 4, "300, 90s, 5m"),
    (REPRO + "    memory: 8\n", 4, "Give a unit"),
    (REPRO + "    pass_after: 20\n    timeout: 10\n", 2, "Raise the timeout"),
    (REPRO + "    requires:\n      - lib\n      - lbi\n", 6, "no package 'lbi'"),
    (REPRO + "    requires: [lib==7]\n", 4, "lib 7 was never released"),
    ("matrix:\n  lib:\n    - 1.0\n    - 1.5\n" + REPRO, 4, "Did you mean 1.2 or 1.10?"),
    ("matrix:\n  lib: ['3.*']\n" + REPRO, 2, "selects no release of lib"),
    ("matrix:\n  lib: [>=1]\n" + REPRO, 2, "Put quotes around"),
    ("matrix:\n  lib: []\n" + REPRO, 2, "is empty"),
    ("matrix:\n  pyton: [3.11]\n" + REPRO, 2, "Did you mean 'python'?"),
    ("matrix:\n  python: [3.1]\n" + REPRO, 2, "Did you mean 3.10?"),
    ("matrix:\n  python: [3.99]\n" + REPRO, 2, "Python 3.99 was never released"),
    ("matrix:\n  cuda: [gpu]\n" + REPRO, 2, "Write cpu, 11, 12"),
    ("matrix:\n\tlib: [1.0]\n" + REPRO, 2, "spaces, not tabs"),
    ("matrix: {lib: 1.0}\nexclude:\n  - {lbi: 1.0}\n" + REPRO, 3, "no axis 'lbi'"),
    ("matrix: {lib: 1.0}\nexclude:\n  - {lib: 1.1}\n" + REPRO, 3, "excludes nothing"),
    ("matrix: {lib: 1.0}\nexclude:\n  - {lib: 1.0}\n" + REPRO, 3, "leaves no cell"),
    ("as_of: 01/02/2024\n" + REPRO, 1, "such as 2024-03-01"),
    ("settings: {base_imag: x}\n" + REPRO, 1, "Did you mean 'base_image'?"),
    ("format: 2\n" + REPRO, 1, "Upgrade repromatrix"),
    ("matrix:\xa0\n  lib: [1.0]\n" + REPRO, 1, "no-break space"),
    ("repros:\n  r:\n    script:\xa0bug.py\n", 2, "no-break space follows a colon"),
    ("matrix:\n  lib:\xa01.0\n" + REPRO, 1, "no-break space follows a colon"),
    ("```yaml\n" + REPRO + "```", 1, "Markdown fences"),
    ("", 1, "is not a study"),
    # Nothing typed may become a path, an instruction, a shell word or an installer option.
    ("repros:\n  ../up:\n    script: bug.py\n", 2, "is not a name"),
    ('matrix: {lib: ["1.0\\nRUN id"]}\n' + REPRO, 1, "is not a version"),
    ('matrix: {"--index-url": [1.0]}\n' + REPRO, 1, "is not a name"),
    (REPRO + "    requires: [--no-index]\n", 4, "is not a requirement"),
    (REPRO + '    requires: ["lib\\n--no-index"]\n', 4, "is not a requirement"),
    (REPRO + "    requires: ['lib @ file:///etc']\n", 4, "has no pyproject.toml"),
    (REPRO + "    apt: ['a; id']\n", 4, "not a Debian package"),
    (REPRO + "    env: {'A B': c}\n", 4, "not the name of a variable"),
    (REPRO + "    mounts: ['.:../up']\n", 4, "write a mount as"),
    ('settings: {base_image: "a\\nRUN id"}\n' + REPRO, 1, "must be an image name"),
]


@pytest.mark.parametrize(("text", "line", "advice"), MISTAKES, ids=[m[2] for m in MISTAKES])
def test_a_mistake_names_its_line_and_its_fix(user, index, lib, text, line, advice):
    user.write("matrix.yaml", text)
    with pytest.raises(repromatrix.InputError) as caught:
        user.run()
    assert str(caught.value).startswith(f"matrix.yaml:{line}: ")
    assert advice in str(caught.value)
    assert not any(path.startswith("files/") for path in index.requests)


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        (["--only", "lib=1.1"], "selects nothing. The study has: 1.0"),
        (["--only", "lbi=1.0"], "Did you mean 'lib'?"),
        (["--with", "lib,other"], "one in each"),
        (["--with", "requirements.txt"], "is a file's name"),
        (["--build-constraint", "pins.txt"], "is a file's name"),
        (["--as-of", "soon"], "--as-of: 'soon' is not release"),
        (["--only", "lib"], "AXIS=VALUE"),
        (["--repro", "s"], "there is no repro 's'"),
        (["--backend", "dokcer"], "Did you mean 'docker'?"),
        (["--source", "x=."], "no repro has the source 'x'"),
        (["--shard", "3/2"], "I from 1 to N"),
        (["--fail-on", "faill"], "Did you mean 'fail'?"),
        (["--quick"], "no `quick:` section"),
        (["--out", "bug.py/x"], "is not a folder"),
        (["missing.yaml"], "repromatrix init"),
    ],
)
def test_a_bad_flag_exits_2_with_one_message(user, lib, flags, advice):
    user.write("matrix.yaml", "matrix: {lib: 1.0}\n" + REPRO)
    done = user.cli("run", *flags, code=2)
    assert advice in done.stderr
    assert len(done.stderr.splitlines()) == 1
    assert not done.stdout


def test_versions_mean_what_was_typed(user, lib):
    found = cells(user, "matrix:\n  lib: [1.10, 0.10, '1.1']\n  python: [3.10]\n" + REPRO)
    assert found == [{"python": "3.10", "lib": v, "cuda": "cpu"} for v in ("0.10", "1.1", "1.10")]


@pytest.mark.parametrize(
    ("selector", "chosen"),
    [("1.*", ["1.0", "1.1", "1.10"]), (">=0.10,<1.1", ["0.10", "1.0"]), ("latest", ["1.10"])],
)
def test_selectors_leave_out_yanked_and_pre_releases(user, lib, selector, chosen):
    assert [c["lib"] for c in cells(user, REPRO, "--axis", f"lib={selector}")] == chosen


def test_include_and_exclude_work_as_in_github_actions(user, index, lib):
    index.add("extra", "5")
    text = """
matrix:
  python: [3.10, 3.11]
  lib: [0.9, 1.0]
  exclude:
    - {python: 3.10, lib: "<1"}
  include:
    - {lib: 0.9, extra: 5}
    - {python: 3.12, lib: 1.1}
"""
    assert [" ".join(cell.values()) for cell in cells(user, text + REPRO)] == [
        "3.10 1.0 cpu",
        "3.11 0.9 5 cpu",
        "3.11 1.0 cpu",
        "3.12 1.1 cpu",
    ]


def test_a_checkout_in_no_users_home_is_a_missing_folder(user, lib):
    user.write("matrix.yaml", REPRO + "    source: x\n")
    assert "there is no folder '~work/x'" in user.cli("run", "--source=x=~work/x", code=2).stderr


def test_a_marker_that_makes_no_sense_is_left_to_uv(user, lib):
    user.write("matrix.yaml", REPRO + "    requires: ['lib; os_name ~= \"posix\"']\n")
    (result,) = user.run()
    assert (result.outcome, result.packages) == ("pass", {"lib": "1.10"})


def test_a_job_in_another_cell_is_still_confined(user, lib):
    (repro,) = load_study(user.write("matrix.yaml", REPRO)).repros
    job = Job(repro, Cell({"lib": "1.10"}), repro.environment, frozenset({"lib"}), is_confined=True)
    moved = job.at(Cell({"lib": "1.0"}))
    assert (moved.is_confined, moved.latest, moved.cell["lib"]) == (True, frozenset(), "1.0")


def test_a_repro_adds_axes_and_replaces_them(user, lib):
    own = "  s:\n    script: bug.py\n    matrix: {lib: [0.9], cuda: [cpu, 12]}\n"
    found = cells(user, "matrix: {lib: [1.0]}\n" + REPRO + own)
    assert [(c["lib"], c["cuda"]) for c in found] == [("1.0", "cpu"), ("0.9", "cpu"), ("0.9", "12")]
    assert {cell["python"] for cell in found} == {PYTHON}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
def test_a_study_saved_on_windows_reads_the_same(user, lib, encoding):
    text = "title: é\nmatrix:\n  Python: [3.10]\n" + REPRO
    expected = load_study(user.write("matrix.yaml", text))
    (user.folder / "matrix.yaml").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert load_study(user.folder / "matrix.yaml") == expected
    assert expected.matrix.axes[0].name == "python"


def test_an_alias_bomb_and_a_huge_matrix_are_refused_quickly(user, index, lib):
    levels = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 12)]
    for number in range(8):
        index.add_history(f"p{number}", [""] * 6)
    huge = "matrix:\n" + "".join(f"  p{number}: '*'\n" for number in range(8)) + REPRO
    cases = {"\n".join(["a0: &a0 [x]", *levels]): "fewer aliases", "a: &a [*a]": "fewer aliases"}
    own_axes = ", ".join(f"p{number}: '*'" for number in range(8))
    in_one_repro = f"repros:\n  a: {{command: x}}\n  b: {{command: x, matrix: {{{own_axes}}}}}"
    cases |= {huge: "1,679,616 jobs", in_one_repro: ":3: this makes 1,679,617 jobs"}
    for text, advice in cases.items():
        user.write("matrix.yaml", text)
        started = time.monotonic()
        with pytest.raises(repromatrix.InputError, match=advice):
            user.run()
        assert time.monotonic() - started < 10


def test_the_shipped_studies_and_the_docs_examples_are_valid(user):
    files = [CHECKOUT / "matrix.yaml", *CHECKOUT.glob("repros/*/matrix.yaml")]
    assert all(load_study(file).repros for file in files)
    pages = [CHECKOUT / "README.md", *CHECKOUT.glob("docs/**/*.md")]
    blocks = [b for page in pages for b in re.findall(r"```yaml\n(.*?)```", page.read_text(), re.S)]
    studies = [block for block in blocks if re.search(r"^repros:", block, re.M)]
    assert len(studies) >= 3
    for text in studies:
        for name in re.findall(r"(?:script|requirements|ca_bundle): ([\w./]+)", text):
            user.write(name, "# empty")
        assert load_study(user.write("matrix.yaml", text)).repros
