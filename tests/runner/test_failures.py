"""No failure is missed or taken for another, and none is the host's or the probe's doing."""

import json
from textwrap import dedent

import pytest
from uv import find_uv_bin

from repromatrix.diagnosis.signature import signature

SUITE = """
import unittest
class T(unittest.TestCase):
    def test_good(self): pass
    def test_old(self): raise KeyError('old')
    def test_new(self): self.assertEqual(1, 2)
    @unittest.skip('no jax')
    def test_skipped(self): pass
"""


def notebook(*cells):
    return json.dumps({"nbformat": 4, "cells": [{"cell_type": "code", "source": x} for x in cells]})


@pytest.mark.parametrize(
    "ending",
    [
        "unittest.main()",
        pytest.param(
            "from absl.testing import absltest; absltest.main()", marks=pytest.mark.registry
        ),
    ],
)
def test_unittest_and_absltest_give_each_test_an_outcome_and_an_exception(user, ending):
    requires = ["absl-py"] * ("absl" in ending)
    user.study(SUITE + ending, requires=requires, expect={"type": "KeyError"})
    result = user.one()
    assert (result.outcome, result.error.test.rpartition(".")[2]) == ("reproduced", "test_old")
    assert {name.rpartition(".")[2]: outcome for name, outcome in result.tests.items()} == {
        "test_good": "passed",
        "test_old": "failed",
        "test_new": "failed",
        "test_skipped": "skipped",
    }


@pytest.mark.parametrize("pattern", ["skipped", "nothing"])
def test_a_unittest_run_in_which_nothing_ran_is_no_pass(user, index, pattern):
    user.study(SUITE + "unittest.main()", args=["-k", pattern])
    assert user.one().error.type == "NoTestsRan"


def test_a_tests_name_and_reason_need_not_be_utf_8(user, index):
    odd = "setattr(T, 'test_caf\\udce9', lambda self: self.skipTest('no caf\\udce9'))\n"
    user.study(SUITE + odd + "unittest.main()")
    assert user.one().skips["__main__.T.test_caf?"] == "no caf?"


MOCKING = """
import subprocess, tempfile, unittest
from unittest import mock
class T(unittest.TestCase):
    def test_it(self):
        with mock.patch('time.time') as clock, mock.patch('os.path.basename') as basename:
            subprocess.run(['true'])
            tempfile.mkdtemp()
        assert not (clock.called or basename.called)
unittest.main()
"""


def test_the_probe_calls_none_of_a_tests_mocks(user, index):
    user.study(MOCKING)
    assert user.one().tests == {"__main__.T.test_it": "passed"}


@pytest.mark.parametrize(
    "code",
    [
        "class E(Exception): __getattr__ = lambda self, name: None\nraise E('the bug')",
        "import os; os.mkdir('x'); os.chdir('x'); os.rmdir('../x')\n"
        "exec(compile('raise OSError(\"the bug\")', 'relative.py', 'exec'))",
    ],
    ids=["any attribute", "no working folder"],
)
def test_an_exception_that_is_awkward_to_read(user, index, code):
    user.study(code)
    assert (user.one().error.message, user.one().error.frame) == ("the bug", "r.py:2")


@pytest.mark.registry
def test_pytest_suites(user):
    user.write("xfail/test_a.py", "import pytest\n@pytest.mark.xfail\ndef test_a(): assert 0")
    many = "import pytest\n@pytest.mark.parametrize('i', range(60))\ndef test_a(i): assert 0\n"
    user.write("many/test_a.py", many + "def test_z(): raise KeyError(1)")
    slow = "def test_b(): print('step 100', flush=True); __import__('time').sleep(60)"
    user.write("stopped/test_a.py", "def test_a(): raise KeyError(1)\n" + slow)
    study = """
    repros:
      xfail: {project: xfail, command: pytest}
      many: {project: many, command: pytest --tb=line, expect: {type: KeyError}}
      stopped: {project: stopped, command: pytest -s, pass_after: step 100}
    """
    user.write("matrix.yaml", study)
    assert [result.outcome for result in user.run()] == ["pass", "reproduced", "fail"]


@pytest.mark.registry
def test_a_notebook_hides_no_failure_and_finds_its_files(user):
    user.write("bad.py", "raise KeyError(1)")
    user.write("good.py", "")
    books = {
        "capture": notebook("%%capture\nraise KeyError(1)"),
        "run": notebook("%run bad.py"),
        "shell": notebook("!pip install a \\\n  b", "!python good.py"),
    }
    repros = {name: {"script": user.write(f"{name}.ipynb", x).name} for name, x in books.items()}
    user.write("matrix.yaml", json.dumps({"repros": repros}))
    assert [x.error and x.error.type for x in user.run()] == ["KeyError", "KeyError", None]


def test_a_parent_that_hangs_on_a_crashed_worker_has_not_survived(user, index):
    code = """
    import multiprocessing as m
    def work(queue): raise KeyError('boom')
    queue = m.Queue(); m.Process(target=work, args=(queue,)).start(); queue.get()
    """
    user.study(code, pass_after="3s", expect={"type": "KeyError"})
    assert user.one().outcome == "reproduced"


def test_a_childs_handled_exception_is_not_the_parents_failure(user, index):
    code = """
    import subprocess, sys
    subprocess.run([sys.executable, '-c', 'raise KeyError(1)'], capture_output=True)
    sys.exit('accuracy too low')
    """
    user.study(code, expect={"type": "KeyError"})
    result = user.one()
    assert (result.outcome, result.error.type) == ("fail", "ExitStatus")


def test_a_nan_on_a_long_progress_line_is_kept(user, index):
    code = "for i in range(2000): print('\\rmetric: loss=%s' % ('nan' if i == 5 else 1), end='')"
    user.study(code, bounds={"loss": "finite"})
    assert user.one().error.type == "OutOfBounds"


def test_signatures_tell_exit_codes_and_tests_apart_and_ignore_temporary_names(user, index):
    def signed(code):
        user.study(code)
        return signature(user.one(force=True).error)

    assert signed("raise SystemExit(3)") != signed("raise SystemExit(4)")
    suite = "import unittest\nclass T(unittest.TestCase):\n  def {}(s): 1 / 0\nunittest.main()"
    assert signed(suite.format("test_a")) != signed(suite.format("test_b"))
    temporary = "import os, tempfile; raise ValueError(os.path.basename(tempfile.mkdtemp()))"
    assert signed(temporary) == signed(temporary)


def test_a_timeout_is_final_only_when_a_second_attempt_agrees(user, index, tmp_path):
    stall = f"import os, time\nif not os.path.exists({str(tmp_path / 'once')!r}):\n"
    user.study(stall + f"  open({str(tmp_path / 'once')!r}, 'w'); time.sleep(60)", timeout=3)
    assert user.one().outcome == "pass"


def test_pages_that_forks_share_are_counted_once(user, index):
    code = """
    import os, time
    data = b'x' * (100 << 20)
    for _ in range(4):
        if not os.fork(): time.sleep(2); os._exit(0)
    for _ in range(4): os.wait()
    """
    user.study(code, memory="300M")
    assert user.one().outcome == "pass"


def test_a_full_disk_that_only_a_shell_met_is_an_error_and_is_not_stored(user, index):
    user.study("import subprocess; subprocess.check_call('cat r.py >/dev/full', shell=True)")
    assert [(x.outcome, x.cached) for x in (user.one(), user.one())] == [("error", False)] * 2


def test_the_probe_leaves_the_hooks_that_libraries_check(user, index):
    code = """
    import os, pickle, sys, threading
    assert sys.excepthook is sys.__excepthook__
    assert threading.excepthook is threading.__excepthook__
    assert os.stat in os.supports_fd and pickle.loads(pickle.dumps(os.stat)) == os.stat
    assert not {'json', 'unittest', 'traceback'} & set(sys.modules)
    """
    user.study(dedent(code))
    result = user.one()
    assert result.outcome == "pass", result.reason


def test_a_variable_of_the_frameworks_that_is_not_passed_on_is_a_departure(
    user, index, monkeypatch
):
    monkeypatch.setenv("JAX_ENABLE_X64", "1")
    user.study("")
    assert "JAX_ENABLE_X64" in " ".join(user.one().departures)
    user.study("", pass_env=["JAX_ENABLE_X64"])
    assert not user.one().departures


def test_a_program_that_changes_its_packages_is_a_departure(user, index):
    index.add_history("lib", ["", ""])
    code = f"""
    import subprocess, sys
    subprocess.check_call([{find_uv_bin()!r}, 'pip', 'install', '--no-cache', '--index-url',
                           {index.url!r}, '--python', sys.executable, '--upgrade', 'lib'])
    """
    user.study(code, {"lib": ["1.0"]}, network=True)
    assert "lib" in " ".join(user.one().departures)


def test_a_passed_path_finds_the_cells_python_and_none_of_the_hosts_pip(user, index):
    user.write("go.sh", "python -c 'import lib' && ! pip --version")
    index.add("lib", "1.0")
    user.study(None, {"lib": ["1.0"]}, command="sh go.sh", pass_env=["PATH"])
    result = user.one()
    assert result.outcome == "pass", result.reason


def test_a_failure_is_followed_through_every_parent_that_passes_it_on(user, index):
    relay = "import subprocess, sys; subprocess.check_call([sys.executable, {!r}])"
    user.write("a.py", relay.format("b.py"))
    user.write("b.py", relay.format("c.py"))
    user.write("c.py", "raise KeyError(1)")
    user.study(command=["sh", "-c", "python a.py; exit $?"])
    assert user.one().error.type == "KeyError"


def test_a_failed_suite_counts_behind_a_pipe_but_not_where_a_parent_handled_it(user, index):
    user.write("suite.py", SUITE + "unittest.main()")
    user.study(command=["sh", "-c", "python suite.py 2>&1 | tee log"])
    assert user.one().outcome == "fail"
    user.study("import subprocess, sys; subprocess.call([sys.executable, 'suite.py'])")
    assert user.one().outcome == "pass"
