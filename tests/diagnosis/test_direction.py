"""One direction is advised wherever the message, the versions or the releases settle it."""

import pytest
from packaging.specifiers import SpecifierSet

from repromatrix.diagnosis import histories
from repromatrix.diagnosis.catalogue import built_in_entries
from repromatrix.diagnosis.explanation import all_findings, explain_text
from repromatrix.diagnosis.missing_names import MissingName

LACKS = """Traceback (most recent call last):
  File "venv/site-packages/planner/core.py", line 3, in <module>
AttributeError: module 'lib' has no attribute 'old'

"""


def remedy(log):
    return all_findings(explain_text(log))[0].remedy


@pytest.mark.parametrize(
    ("log", "advice"),
    [
        ("AttributeError: a.b was deprecated in v1.0 and removed in v2.0.", "Go back to a<2.0,"),
        ("AttributeError: a.b has been removed.", "Go back to an older a,"),
        ("AttributeError: a.b has been removed.\n\na==3.1", "Go back to a<3.1,"),
        ("ModuleNotFoundError: No module named 'cgi'", "Go back to python<3.13,"),
        ("ImportError: cannot import name 'Self' from 'typing'", "Upgrade Python, to python>=3.11"),
        ("module 'scipy.linalg' has no attribute 'triu'", "Go back to scipy<1.13,"),
        ("module 'jax.api_util' has no attribute 'debug_info'", "Upgrade jax, to jax>=0.5.1."),
        ("cannot import name 'tree_map' from 'jax'", "Go back to jax<0.6.0,"),
        ("module 'numpy' has no attribute 'Datetime64'", "Pin numpy>=1.20,<1.22,"),
        ("module 'numpy' has no attribute 'Datetime64', numpy 1.19.5", "Upgrade numpy,"),
        (
            "module 'numpy' has no attribute 'Datetime64', numpy 2.1.0",
            "Go back to numpy>=1.20,<1.22,",
        ),
        ("module 'jax' has no attribute 'Array', jax 0.4.8", "Check that the program runs on"),
        ("ImportError: Numba needs NumPy 2.0 or less. Got NumPy 2.1.", "Go back to numpy<2.1,"),
        ("ImportError: Numba needs NumPy 1.22 or less", "Go back to numpy<1.23,"),
        ("ImportError: a>=1.1,<2 is required, but found a==2.4.", "Go back to a>=1.1,<2,"),
        ("ImportError: a>=1.1,<2 is required, but found a==1.0.", "Upgrade a, to a>=1.1,<2."),
        ("ImportError: a>=1.1,<2 is required.", "Install a>=1.1,<2."),
        (
            "ImportError: B requires version '3.1' or newer of 'a' (version '2.9' is installed).",
            "Upgrade a, to a>=3.1.",
        ),
        ("ValueError: this requires n>=1, but got 0.5", "If it worked before"),
    ],
)
def test_the_text_settles_it(log, advice):
    assert remedy(log).startswith(advice)


def test_a_submodule_may_only_need_importing():
    assert "add `import jax.extend`" in remedy(
        "AttributeError: module 'jax' has no attribute 'extend'"
    )


def test_the_histories_agree_with_the_catalogue():
    entries = {entry.id: entry for entry in built_in_entries()}
    for entry, missing in {
        "jax-key-array-removed": MissingName("jax.random", "KeyArray"),
        "jax-shaped-array-removed": MissingName("jax", "ShapedArray"),
        "jax-maps-removed": MissingName("jax.experimental.maps"),
        "jax-tree-map-removed": MissingName("jax", "tree_map"),
        "scipy-tril-removed": MissingName("scipy.linalg", "tril"),
    }.items():
        end = SpecifierSet(f"<{entries[entry].removed_in(missing.holder)}")
        assert set(end) <= set(histories.known_range(missing)), entry


@pytest.mark.parametrize(
    ("versions", "advice"),
    [
        ("lib==4.0", "Go back to lib<4.0, or upgrade planner."),
        ("lib==1.0", "Upgrade lib, to lib>1.0."),
        ("lib==3.0 planner==1.0", "Go back to lib<3.0, or upgrade planner."),
        ("lib==3.0 planner==2.0", "Upgrade lib, to lib>3.0."),
        ("lib==3.0", "If the name was removed"),
        ("lib==9.0", "If the name was removed"),
    ],
)
def test_the_list_of_releases_settles_it(user, index, versions, advice):
    index.add_history("lib", [""] * 4)
    index.add("lib", "5.0rc1", "2018-06-01")
    index.add("planner", "1.0", "2018-01-15")
    index.add("planner", "2.0", "2020-01-01")
    user.write("log", LACKS + versions)
    assert user.json("explain", "log")["findings"][0]["remedy"].startswith(advice)


def test_an_index_that_does_not_answer_costs_only_the_direction(user, index):
    index.down = 503
    user.write("log", f"{LACKS}lib==4.0")
    assert "back from 4.0" in user.json("explain", "log")["findings"][0]["remedy"]


def test_a_check_settles_it_for_a_constructor_in_the_users_script(user, index):
    codes = [f"class Client:\n  def __init__(self, {x}): ..." for x in ("proxies", "proxy")]
    index.add_history("webkit", codes)
    user.write(
        "log",
        'Traceback (most recent call last):\n  File "get.py", line 2, in <module>\n'
        "    webkit.Client(proxies={})\n"
        "TypeError: Client.__init__() got an unexpected keyword argument 'proxies'\n\nwebkit 2.0",
    )
    (finding,) = user.json("explain", "log", "--check")["findings"]
    assert finding["cause"].startswith("get.py wants webkit.Client(proxies=)")
    assert finding["remedy"] == "Go back to webkit>=1.0,<=1.0, or change the call."
