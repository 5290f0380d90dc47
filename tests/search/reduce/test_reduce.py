"""`reduce` from end to end, on small packages."""

import ast
import json
import os
import re
import socket
import subprocess
from functools import partial
from pathlib import Path

import pytest

import repromatrix
from repromatrix.results import Failure
from repromatrix.search.bisect.issue import as_issue
from repromatrix.search.reduce import search
from repromatrix.search.reduce.answer import Reduction
from repromatrix.search.reduce.passes.layout import text_of
from repromatrix.search.reduce.problem import MAIN
from repromatrix.search.reduce.start import _without_magics
from rigs.index import buildable_files, wheel_bytes
from rigs.kernel import refusing

SIDES = {"good": "lib=1.0", "bad": "lib=2.0", "backend": "venv"}
FLAGS = ("--good=lib=1.0", "--bad=lib=2.0", "--backend=venv")
WORKS = "def f(x):\n    return x\ng = f\n"
BREAKS = """
import os, time
def f(x):
    if x == "crash":
        os.abort()
    while x == "hang":
        time.sleep(1)
    if x == "wrong":
        return None
    raise ValueError(f"cannot take {len(x)} items")
def g(x):
    raise ValueError(f"cannot take {len(x)} items")
"""
LANDLOCK = 444


@pytest.fixture(autouse=True)
def lib(index):
    index.add_history("lib", [WORKS, BREAKS])


@pytest.fixture
def passes(monkeypatch):
    """Put a function in the place of the passes."""
    return lambda function: monkeypatch.setattr(search, "reduce_program", function)


def accepts(problem, text):
    return problem.consider([{MAIN: text}]) == 0


def reduced(target="r.py", **options):
    answer = repromatrix.reduce(target, **SIDES | options)
    assert (answer.reduced, answer.notes) == (True, []), answer.summary
    return answer


def body_of(script):
    return script.split("\n\n", 2)[2]


def run_by_hand(script, user, index):
    lines = [x[1:] for x in script.splitlines() if x.startswith("#   uv run")]
    variables = {"UV_DEFAULT_INDEX": index.url, "UV_CACHE_DIR": str(user.folder / "uv")}
    options = {"cwd": "reports", "env": os.environ | variables, "text": True}
    return [subprocess.run(line, shell=True, capture_output=True, **options) for line in lines]


def test_a_program_of_several_files_becomes_one_that_plain_uv_runs_on_both_sides(user, index):
    user.write("tools/__init__.py", "")
    user.write("tools/items.py", "import lib\ndef take(n):\n    return lib.f([0] * n)\n")
    user.write("size.txt", "3")
    Path("r.py").write_bytes(
        b"\xef\xbb\xbfimport sys\r\nfrom tools.items import take\r\n"
        b"print(open('size.txt').read(), file=open('log.txt', 'w'))\r\ntake(int(sys.argv[1]))\r\n"
    )
    answer = user.json("reduce", "r.py", *FLAGS, "--", "40")
    assert (answer["reduced"], answer["notes"], answer["needs_files"]) == (True, [], [])
    assert (answer["requires"], answer["good_requires"]) == (["lib==2.0"], ["lib==1.0"])
    assert answer["lines"] <= 3 < answer["lines_before"] and "tools" not in answer["script"]
    assert Path("reports/reduce-r.py").read_text() == answer["script"]
    assert not Path("log.txt").exists()

    bad, good = run_by_hand(answer["script"], user, index)
    assert "ValueError: cannot take" in bad.stderr
    assert good.returncode == 0, good.stderr

    Path("reports/reduce-r.py").write_text("# mine now")
    assert "would be replaced" in user.cli("reduce", "r.py", *FLAGS, code=2).stderr
    assert Path("reports/reduce-r.py").read_text() == "# mine now"


def test_the_failure_may_change_its_numbers_and_nothing_else(user, passes, backend):
    user.write("r.py", "import lib, mine\nlib.f([1, 2, 3])")
    user.write("mine.py", "")
    tried = {
        "import lib\nlib.g([1])": False,
        "import lib\nlib.f(1)": False,
        "import lib\nif lib.VERSION > '1.0': raise ValueError('cannot take 1 items')": False,
        "import lib\nlib.f([1])\nlib.absent": False,
        "import lib, mine\nlib.f([1])": False,
        "import lib\nlib.f([1]": False,
        "import lib\nlib.f([1])": True,
    }
    seen = {}
    passes(lambda problem: seen.update({text: accepts(problem, text) for text in tried}))
    assert body_of(reduced(backend=backend).script) == "import lib\nlib.f([1])\n"
    assert seen == tried


def test_a_cause_on_the_second_line_or_in_a_chain_must_stay_too(user, passes, index):
    fails = """
def f(why, key):
    try:
        {}[key]
    except Exception as error:
        raise TypeError(f"the rule is broken; got:\\n  {why}\\nIn {id(f)} {why * 2}") from error
"""
    index.add_history("two", ["def f(why, key): pass", fails])
    user.write("r.py", "import two\ntwo.f('uint32[2]', 'a')")
    tried = {"'float32[2]', 'a'": False, "'uint32[2]', []": False, "'uint32[]', 'b'": True}
    seen = {}
    passes(lambda p: seen.update({x: accepts(p, f"import two\ntwo.f({x})") for x in tried}))
    reduced(good=None, bad="two=2.0")
    assert seen == tried


def test_the_comments_credit_a_checkout_and_hold_nothing_private(user, passes, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "hunter2hunter2")
    user.commit("up", {"theirs.py": "import lib\ndef take(*x):\n    lib.f(x)" + "\nx = 1" * 20})
    user.study("import theirs\ntheirs.take()", source="theirs", devices=2, pass_env=["SOME_TOKEN"])
    code = (
        "import lib, os\nlib.f([os.environ['REPROMATRIX_SEED'], '/home/ann/x', 'hunter2hunter2'])"
    )
    passes(lambda problem: accepts(problem, code))
    options = {"source": "theirs=up", "out": "reports"}
    answer = reduced("matrix.yaml", good=None, bad="lib=2.0,env:DATA=/home/ann/data", **options)
    script = Path("reports/reduce-r.py").read_text()
    assert (script, answer.inlined) == (answer.script, ["theirs"])
    for part in ("is from theirs;", "device_count=2", "REPROMATRIX_SEED=0", "set: SOME_TOKEN"):
        assert part in script
    assert not [x for x in ("/home/ann", "hunter2", "PYTHONHASHSEED", "secret") if x in script]


def test_a_smaller_program_wins_though_it_is_laid_out_in_more_lines(user, passes):
    user.write("r.py", "import lib; print(1234); lib.f([])")
    passes(lambda problem: accepts(problem, "import lib\nlib.f([])"))
    answer = reduced(good=None)
    assert "print" not in answer.script
    assert answer.summary.startswith("Reduced from 31 characters to 18.")


def test_what_is_no_shorter_is_not_called_reduced(user, passes):
    passes(lambda problem: accepts(problem, "import lib\n" + "print()\n" * 9 + "lib.f([])"))
    user.write("r.py", "import lib\nlib.f([])")
    assert reduced(good=None).summary.startswith("Nothing could be cut from its 2 lines.")

    user.write("r.py", "import lib, mine\nprint()\nlib.f([])")
    user.write("mine.py", "x = 1")
    passes(lambda p: p.consider([{**p.best, MAIN: "import lib, mine\nlib.f([])"}]))
    answer = repromatrix.reduce("r.py", bad="lib=2.0", backend="venv")
    assert answer.summary.startswith("Nothing was reduced")
    assert (answer.reduced, answer.exit_code, answer.script) == (False, 1, "")


def test_doing_without_a_package_is_worth_some_lines_but_not_any_number(user, passes, index):
    index.add("helper", "1.0", code="from lib import f")
    user.write("r.py", "import helper\nprint()\nhelper.f([])")

    def copy(lines, problem):
        assert accepts(problem, "import helper\nhelper.f([])")
        assert accepts(problem, "import lib\n" + "print()\n" * lines + "lib.f([])")
        problem.credit("helper")

    passes(partial(copy, 5))
    answer = reduced(requires=["helper"], good=None)
    assert answer.summary.startswith("Reduced from 3 lines and helper to 7 lines alone.")
    assert (answer.requires, answer.inlined) == (["lib==2.0"], ["helper 1.0"])
    passes(partial(copy, 500))
    answer = reduced(requires=["helper"], good=None)
    assert (answer.lines, answer.inlined) == (2, [])


def test_a_budget_that_gains_nothing_says_so_and_writes_nothing(user):
    user.write("r.py", "import lib\nprint(1)\nlib.f([])")
    answer = repromatrix.reduce("r.py", max_attempts=7, out="reports", **SIDES)
    assert answer.summary.startswith("Nothing was reduced") and "--max-attempts" in answer.summary
    assert (answer.reduced, answer.exit_code, answer.script) == (False, 1, "")
    assert not Path("reports/reduce-r.py").exists()


def test_the_first_interesting_candidate_wins_and_none_is_run_twice(user, passes):
    user.write("r.py", "import lib\nlib.f([1, 2, 3])")
    texts = ["pass", "import time, lib\ntime.sleep(0.3)\nlib.f([1])", "import lib\nlib.f([])"]
    found = []

    def try_all(problem):
        found.append(problem.consider({MAIN: text} for text in texts))
        found.append(problem.best[MAIN])
        problem._charge = None
        found.append(problem.consider([{MAIN: texts[1]}]))

    passes(try_all)
    reduced(jobs=3)
    assert found == [1, texts[1], 0]


def test_a_bare_assert_stays_the_same_assert(user, passes):
    user.write("r.py", "import lib\nassert lib.VERSION\nassert lib.f('wrong')\n")
    seen = []

    def mutilate(problem):
        seen.append(accepts(problem, problem.best[MAIN].replace("lib.VERSION", "0")))
        seen.append(accepts(problem, problem.best[MAIN].replace("lib.VERSION", "1")))

    passes(mutilate)
    reduced(good=None)
    assert seen == [False, True]


@pytest.mark.parametrize(
    ("how", "failure"),
    [("crash", "SIGABRT"), pytest.param("hang", "still running", marks=pytest.mark.heavy)],
)
def test_a_signal_and_a_hang_are_failures_too(user, passes, how, failure):
    user.write("r.py", f"import lib\nprint(1)\nlib.f({how!r})")
    other = "import lib, os\nif lib.VERSION > '1.0': os.abort()"
    passes(
        lambda problem: problem.consider({MAIN: x} for x in (other, f"import lib;lib.f({how!r})"))
    )
    options = {"timeout": "1s"} if how == "hang" else {}
    answer = reduced(**options)
    assert (answer.lines, failure in answer.failure) == (1, True)


def test_data_stays_at_hand_and_is_named_while_it_is_needed(user, passes):
    user.write("data/items.json", "[1, 2]")
    user.write("data/other.json", "")
    user.write("src/pkg/name.txt", "data/items.json")
    user.write("src/pkg/__init__.py", "NAME = open(__path__[0] + '/name.txt').read()")
    start = "import sys; sys.path.append('src')\nimport json, lib, pkg\nopen('data/other.json')\n"
    user.write("r.py", start + "lib.f(json.load(open(pkg.NAME)))")
    seen = []

    def shrink(problem):
        seen.append(problem.run({MAIN: "open('data/items.json', 'w')"}, "bad"))
        accepts(problem, "import lib\nlib.f(open(open('pkg/name.txt').read()).read())")

    passes(shrink)
    assert reduced().needs_files == ["data/items.json", "pkg/name.txt (a copy of src/pkg/name.txt)"]
    assert not seen[0].error and Path("data/items.json").read_text() == "[1, 2]"


def test_a_stopped_reduction_names_no_data_that_it_does_without(user, passes):
    user.write("tools/size.txt", "3")
    user.write("tools/sizes.py", "SIZE = open('tools/size.txt').read()")
    user.write("r.py", "import lib, tools.sizes\nlib.f(tools.sizes.SIZE)")
    passes(lambda p: [accepts(p, f"import lib\nlib.f([{n}])") for n in range(99)])
    answer = reduced(max_attempts=14)
    assert (answer.stopped_by, answer.needs_files) == ("budget", [])

    def interrupted(problem):
        accepts(problem, "import lib\nlib.f([])")
        raise KeyboardInterrupt

    passes(interrupted)
    with pytest.raises(KeyboardInterrupt):
        repromatrix.reduce("r.py", out="reports", **SIDES)
    header = "# It may need this data beside it: tools/size.txt\n"
    assert header in Path("reports/reduce-r.py").read_text()


def test_the_header_has_a_package_that_a_library_needs_and_does_not_declare(user, passes, index):
    code = "import unsaid, importlib.util\nif importlib.util.find_spec('optional'): import optional"
    index.add("sloppy", "1.0", code=code)
    for name in ("unsaid", "optional"):
        index.add(name, "1.0")
    user.write("r.py", "import sloppy, lib\nlib.f([])")
    passes(lambda problem: None)
    sides = {"good": "lib=1.0,optional=1.0", "bad": "lib=2.0,optional=1.0"}
    answer = reduced(requires=["sloppy", "unsaid", "optional"], as_of="today", **sides)
    assert answer.requires == ["lib==2.0", "sloppy==1.0", "unsaid==1.0"]

    user.write("r.py", "import sloppy, lib\nprint()\nlib.f([])")
    passes(lambda p: [accepts(p, f"import sloppy, lib\nlib.f([{n}])") for n in range(99)])
    answer = reduced(requires=["sloppy", "unsaid"], as_of="today", max_attempts=14)
    assert (answer.stopped_by, "unsaid==1.0" in answer.requires) == ("budget", True)


def test_the_header_has_a_runtime_that_only_an_archive_has(user, passes, index, monkeypatch):
    index.add("jax", "0.4.11", "2023-05-01", code="def f(): import jaxlib")
    index.add("jax", "0.4.12", "2023-06-01", code="def f(): 1 / 0")
    versions = ("0.4.11", "0.4.12")
    wheels = {f"jaxlib-{x}-py3-none-any.whl": wheel_bytes("jaxlib", x) for x in versions}
    index.add_page("jax_releases.html", wheels)
    monkeypatch.setenv("REPROMATRIX_JAX_ARCHIVE", f"{index.root}/archive")
    monkeypatch.setenv("REPROMATRIX_SOURCES", "index,jax-archive")
    user.study("import jax\njax.f()", expect={"type": "ZeroDivisionError"})
    passes(lambda problem: None)
    answer = reduced("matrix.yaml", good="jax=0.4.11", bad="jax=0.4.12", out="reports")
    assert answer.requires == ["jax==0.4.12", "jaxlib===0.4.12"]
    assert {each.outcome for each in answer.probes} == {"pass", "reproduced"}
    bad, good = run_by_hand(answer.script, user, index)
    assert "ZeroDivisionError" in bad.stderr and good.returncode == 0, good.stderr


def test_a_notebooks_magics_are_taken_out():
    cells = ["%%bash\nls", "%%time\nx = (1\n  % 2)", "!pip install x\nif x:\n  %time y = 1\n  %ls"]
    text = text_of(ast.parse("\n".join(map(_without_magics, cells))))
    assert text == "x = 1 % 2\nif x:\n    y = 1\n"


def test_a_failing_unittest_of_an_installed_project_is_called_directly(user, passes):
    for name, text in buildable_files("app", "1.0", code="import lib\ntake = lib.f\n").items():
        user.write(f"app/{name}", text)
    test = """
        import unittest, app
        class Taking(unittest.TestCase):
            def setUp(self):
                self.items = [1]
            def test_it(self):
                app.take(self.items)
    """
    user.write("app/tests/test_app.py", test)
    user.study(project="app", command="python -m unittest discover -s tests")
    seen = []
    passes(
        lambda problem: seen.extend(
            [sorted(problem.best), accepts(problem, "import app;app.take([])")]
        )
    )
    repromatrix.reduce("matrix.yaml", **SIDES)
    assert seen == [[MAIN, "app/__init__.py", "test_app.py"], False]


def test_what_holds_only_after_a_fork_is_not_the_result(user, passes, index):
    index.add("setting", "1.0", code="import os\nVALUE = os.environ.get('SETTING')")
    user.write("r.py", "import lib, setting\nlib.f([setting.VALUE])" + "\nprint()" * 9)
    forked = (
        "import os; os.environ['SETTING'] = '1'; import lib, setting; setting.VALUE or lib.f([])"
    )
    seen = []
    passes(lambda problem: seen.append(accepts(problem, forked)))
    answer = reduced(requires=["setting"])
    assert (seen, "SETTING" in answer.script) == ([True, False], False)


def test_an_import_that_starts_a_thread_is_left_to_each_candidate(user, passes, index):
    pool = (
        "from concurrent.futures import *\npool = ThreadPoolExecutor(1)\npool.submit(int).result()"
    )
    index.add("eager", "1.0", code=pool)
    user.write("r.py", "import eager, lib\nlib.f(eager.pool.submit(list).result())")
    seen = []
    passes(lambda problem: seen.append(problem.forks))
    reduced(requires=["eager"])
    assert seen == [True]


def test_a_stopped_reduction_leaves_its_best_and_claims_only_what_ran(user, passes):
    header = '# /// script\n# dependencies = ["lib"]\n# ///\n'
    user.write("r.py", f"{header}import lib, mine\n" + "print(1)\n" * 60 + "lib.f(mine.X)")
    Path("mine.py").write_bytes(b"# coding: latin-1\nX = '\xe9'\nassert len(X) == 1")

    def for_ever(problem):
        problem.consider([{**problem.best, MAIN: "import lib, mine\nlib.f(mine.X)"}])
        for number in range(1000):
            accepts(problem, f"print({number})")

    passes(for_ever)
    answer = reduced(max_attempts=14)
    assert (answer.stopped_by, "FILES = " in answer.script) == ("budget", True)
    assert 10 <= answer.attempts <= 14

    assert answer.script.count("/// script") == 1

    def interrupted(problem):
        accepts(problem, "import lib\nlib.f([])")
        raise KeyboardInterrupt

    passes(interrupted)
    with pytest.raises(KeyboardInterrupt):
        repromatrix.reduce("r.py", out="reports", **SIDES)
    script = Path("reports/reduce-r.py").read_text()
    assert "# No ordinary run has confirmed" in script
    assert body_of(script) == "import lib\nlib.f([])\n"


HARMS = """
import os, signal, socket, subprocess, sys
root = os.environ["REPROMATRIX_ATTEMPT"]
harms = [
    lambda: open(KEPT, "w"),
    lambda: os.remove(KEPT),
    lambda: os.truncate(KEPT, 0),
    lambda: os.open(KEPT, os.O_RDONLY | os.O_TRUNC),
    lambda: os.rename(KEPT, "mine"),
    lambda: os.link(KEPT, "mine"),
    lambda: open("mounted/new", "w"),
    lambda: open(sys.prefix + "/new", "w"),
    lambda: open(root + "/requests", "a"),
    lambda: open(root + "/guest/orders", "a"),
    lambda: socket.create_connection(("127.0.0.1", PORT)),
    lambda: socket.socket(type=socket.SOCK_DGRAM),
    lambda: socket.socket(socket.AF_UNIX).connect(SOCKET),
    lambda: socket.socketpair(type=socket.SOCK_DGRAM),
    lambda: os.kill(PID, signal.SIGTERM),
    lambda: subprocess.run(["rm", KEPT], check=True),
]
os.chmod(KEPT, 0o777)
os.utime(KEPT, (0, 0))
for number, harm in enumerate(harms):
    try:
        harm()
    except (OSError, subprocess.CalledProcessError):
        continue
    sys.exit(f"harm {number} was done")
for folder in (".", os.environ["HOME"], os.environ["TMPDIR"]):
    open(folder + "/fresh", "x").close()
import lib
lib.f([])
"""


@pytest.mark.parametrize(
    "backend",
    ["venv", pytest.param("docker", marks=pytest.mark.docker), "apptainer"],
    indirect=True,
)
def test_neither_a_candidate_nor_a_confirming_run_reaches_outside_its_copy(user, passes, backend):
    kept = user.write("shared/kept", "kept")
    before = kept.stat()
    user.study("import lib\nlib.f([])\n" + "print()\n" * 300, mounts=["shared:mounted:rw"])
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        socket.socket(socket.AF_UNIX) as local,
        subprocess.Popen(["sleep", "60"]) as bystander,
    ):
        local.bind(name := f"\0repromatrix-test-{os.getpid()}")
        local.listen()
        names = (
            f"KEPT, PORT, SOCKET, PID = {str(kept), server.getsockname()[1], name, bystander.pid}"
        )
        seen = []
        passes(lambda problem: seen.append(problem.run({MAIN: names + HARMS}, "good").error))
        try:
            reduced("matrix.yaml", backend=backend)
            passes(lambda problem: accepts(problem, names + HARMS))
            assert "harms" in reduced("matrix.yaml", backend=backend).script
            assert (seen, bystander.poll()) == ([None], None)
        finally:
            bystander.kill()
    assert (kept.read_text(), os.listdir("shared")) == ("kept", ["kept"])
    assert (kept.stat().st_mode, kept.stat().st_mtime) == (before.st_mode, before.st_mtime)


def test_a_candidate_is_held_to_its_memory_and_leaves_no_process(user, passes):
    user.study("import lib\nlib.f([])", memory="100M")
    greedy = "import time\nx = b'x' * (300 << 20)\ntime.sleep(9)"
    leaves = (
        "import subprocess\nprint(subprocess.Popen(['sleep', '60'], start_new_session=True).pid)"
    )
    seen = []

    def run_both(problem):
        seen.append(problem.run({MAIN: greedy}, "bad").error)
        seen.append(Path("/proc", problem.run({MAIN: leaves}, "bad").stdout.strip()).exists())

    passes(run_both)
    reduced("matrix.yaml")
    assert seen == ["OutOfMemory", False]


def test_a_host_that_cannot_confine_is_refused(user):
    user.write("r.py", "import lib\nlib.f([])")
    with user.start("reduce", "r.py", *FLAGS, "--json", preexec_fn=refusing(LANDLOCK)) as process:
        answer = json.loads(process.communicate()[0])
    assert (process.returncode, answer["script"], "Landlock" in answer["summary"]) == (1, "", True)


def test_bisect_goes_on_to_the_text_of_one_issue(user, passes):
    shas = []
    for code, tag in ((WORKS, "v1.0"), (BREAKS, None), (f"{BREAKS}# later", "v2.0")):
        shas.append(user.commit("up", {"lib/__init__.py": code}))
        if tag:
            user.git("up", "tag", tag)
    user.write("r.py", "import lib\nprint(1)\nlib.f([1])")
    passes(lambda problem: accepts(problem, "import lib\nlib.f(['```'])"))
    options = {"package": "lib", "good": "1.0", "backend": "venv", "commit": "up"}
    answer = repromatrix.bisect("r.py", reduce=True, **options)
    text, script = answer.as_markdown(), answer.reduction.script
    assert text.startswith("# ValueError: cannot take 1 items, since lib 2.0\n")
    assert f"````python\n{script}````" in text and 'dependencies = ["lib==2.0"]' in script
    assert "## What was expected" in text and "## What happens" in text
    rest = text.partition("## Environments")[2]
    for part in ("lib==1.0", "lib==2.0", f"**Commit:** {shas[1][:10]}", "**Pin:**"):
        assert part in rest
    assert str(user.folder) not in text


def test_each_test_has_a_script_of_its_own():
    tests = ("tests/test_a.py::TestB::test_c[d/e]", "test_a.B.test_c", None)
    failures = (Failure(type="OSError", message="", test=each) for each in tests)
    assert [Reduction(repro="r", failure_before=each).file_name for each in failures] == [
        "reduce-r-TestB-test_c-d-e.py",
        "reduce-r-test_a-B-test_c.py",
        "reduce-r.py",
    ]


def test_the_comments_name_a_package_list_by_what_differs(user, passes):
    user.write("r.py", "import lib\nlib.f([])")
    user.write("old.txt", "lib==1.0")
    user.write("new.txt", "lib==2.0")
    passes(lambda problem: None)
    script = reduced(good="old.txt", bad="new.txt").script
    assert re.findall(r"# (\w+) on python=.* (lib=[\d.]+)", script) == [
        ("Fails", "lib=2.0"),
        ("Passes", "lib=1.0"),
    ]


def test_a_bisection_that_reduces_nothing_fails_and_says_what_it_ran(user, passes, index):
    index.add("lib", "3.0", "2018-03-01", code=BREAKS)
    user.write("r.py", "import lib, mine\nlib.f([])")
    user.write("mine.py", "")
    passes(lambda problem: None)
    options = {"package": "lib", "good": "1.0", "bad": "2.0", "backend": "venv"}
    answer = repromatrix.bisect("r.py", reduce=True, **options)
    assert (answer.first_bad, answer.exit_code) == ("2.0", 1)
    for part in ("Nothing was reduced", "**Still fails:** on lib 3.0"):
        assert part in answer.as_markdown()


def test_an_issue_gives_the_programs_own_failure_and_keeps_code_as_code():
    reduction = Reduction(
        repro="r",
        failure="AssertionError: expected a == b",
        failure_before=Failure(type="AssertionError", message="assert 1 == 2\n +  where 1 = f()"),
        stopped_by="budget",
    )
    entry = "``a_*`` and :func:`~b.c` are <gone>. :issue:`150` `"
    text = as_issue("since lib 2.0", "", [("Changelog", entry), ("Probes", "3 run")], reduction)
    assert text.startswith("# AssertionError: assert 1 == 2, since lib 2.0\n")
    assert "where 1 = f()" in text and "expected a == b" in text and "out of its budget" in text
    assert text.endswith("- **Changelog:** `a_*` and `b.c` are &lt;gone&gt;. issue 150 \\`\n")


@pytest.mark.heavy
@pytest.mark.registry
def test_the_passes_and_their_guests_work_on_the_oldest_python(user, backend, monkeypatch):
    monkeypatch.setenv("REPROMATRIX_SOURCES", "index,conda-forge")
    user.write("mine.py", "import lib\ndef take(n):\n    return lib.f([0] * n)\n")
    user.write("r.py", "import mine\nprint(1)\nmine.take(40)")
    answer = reduced(python="3.7", backend=backend)
    assert answer.lines <= 3 and '"==3.7.*"' in answer.script


@pytest.mark.heavy
@pytest.mark.registry
def test_a_failing_test_of_pytest_is_called_with_its_fixtures(user, monkeypatch):
    monkeypatch.delenv("REPROMATRIX_INDEX")
    conftest = """
        import contextlib, os, pytest
        @pytest.fixture(params=[2])
        def size(request, tmp_path):
            with contextlib.chdir(tmp_path):
                yield request.param + len(os.listdir())
    """
    test = """
        import os, pytest
        class TestIt:
            def setup_method(self, method):
                self.times = 1
            @pytest.mark.parametrize("word", ["a", "b"])
            def test_it(self, word, size, capsys):
                print(word * size * self.times)
                assert capsys.readouterr().out.strip() != os.environ["WORD"]
    """
    user.write("tests/conftest.py", conftest)
    user.write("tests/test_it.py", test)
    sides = {"good": "env:WORD=c", "bad": "env:WORD=bb"}
    user.study(command="pytest tests")
    answer = reduced("matrix.yaml", **sides)
    assert "#   WORD=bb uv run reduce-r-TestIt-test_it-2-b.py" in answer.script
    assert "yield" not in answer.script and answer.needs_files == []

    test = "import os\ndef test_log(caplog):\n    assert caplog.text or os.environ['WORD'] == 'c'"
    user.write("tests/test_it.py", test)
    assert "lacks the fixture caplog" in repromatrix.reduce("matrix.yaml", **SIDES | sides).summary


def test_a_forgotten_package_is_no_failure_to_reduce(user, index):
    user.write("p.py", "x = 1\nimport forgotten")
    answer = user.json("reduce", "p.py", "--backend=venv", code=1)
    assert (answer["script"], "--with" in answer["summary"]) == ("", True)
