import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from diagnosis.logs import KEEP_LINES, MANGLERS, MANIFEST, captured
from repromatrix.diagnosis.catalogue import NOTHING_RAISED, diagnose
from repromatrix.diagnosis.expectation import expect_block, stable_fragment
from repromatrix.diagnosis.logtext import plain_text, searchable
from repromatrix.diagnosis.tracebacks import find_exception
from repromatrix.results import Failure

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)
TYPES = {name: recipe["error"] for name, recipe in MANIFEST["captured"].items()}


def traceback(last_line, source="step()"):
    return (
        "Traceback (most recent call last):\n"
        f'  File "/lab/train.py", line 7, in <module>\n    {source}\n{last_line}\n'
    )


def type_in(log):
    return failure.type if (failure := find_exception(log)) else None


@pytest.mark.parametrize("how", [None, *MANGLERS])
def test_the_type_is_found_in_every_real_log(how):
    mangle = MANGLERS.get(how, str)
    assert {name: type_in(mangle(captured(name))) for name in TYPES} == TYPES


@pytest.mark.parametrize("how", KEEP_LINES)
def test_the_message_is_whole_wherever_the_lines_survive(how):
    clean = {name: find_exception(captured(name)) for name in TYPES}
    assert {name: find_exception(KEEP_LINES[how](captured(name))) for name in TYPES} == clean


@pytest.mark.parametrize(
    "name", ["chained-3.7", "chained-3.13", "rich-chained", "ipython-chained", "ipython-7-chained"]
)
def test_every_printer_gives_the_same_failure(name):
    message = "no rate in the config: KeyError: 'rate'\nAdd one."
    assert find_exception(captured(name)) == Failure(type="ValueError", message=message)
    assert find_exception(MANGLERS["collapsed"](captured(name))).message == " ".join(
        message.split()
    )


def test_jax_notes_are_not_part_of_the_message():
    log = captured("flightning-jvp")
    for form in (log, MANGLERS["collapsed"](log)):
        assert find_exception(form).message.endswith("expecting tangent ShapedArray(float0[2])")


def test_a_paste_that_stops_at_jax_s_wrapper_gives_what_it_wraps():
    log = captured("flightning-jvp")
    assert find_exception(log.partition("The preceding stack")[0]) == find_exception(log)


def test_a_message_that_rich_wrapped_is_joined():
    assert "no platforms that are instances" in find_exception(captured("dreamerv3-gpu")).message
    narrow = "╭─ Traceback (most recent call last) ─╮\n╰─────────╯\n"
    narrow += "OSError: no\n/a/long/pat\nh here"
    assert find_exception(narrow).message == "no /a/long/path here"


@pytest.mark.parametrize(
    ("log", "kind", "message"),
    [
        ("TypeError: no frames", "TypeError", "no frames"),
        ("I get jax.errors.UnexpectedTracerError: leaked", "UnexpectedTracerError", "leaked"),
        (traceback("KeyboardInterrupt"), "KeyboardInterrupt", ""),
        (traceback("socket.timeout: timed out"), "timeout", "timed out"),
        (traceback("__main__.f.<locals>.Diverged: at 9"), "Diverged", "at 9"),
        (traceback("UserWarning: made an error"), "UserWarning", "made an error"),
        (traceback("ImportError: \n\nRead this.\n\nAnd this."), "ImportError", "Read this."),
        (traceback('Epoch: 3\n  File "b.py", line 1, in f\nKeyError: 1'), "KeyError", "1"),
        (traceback("KeyError: 1\n2025-01-17 10:00:00 saved"), "KeyError", "1"),
        (traceback("KeyError: 1") + traceback("")[:60], "KeyError", "1"),
        (
            traceback("KeyError: 1") + "Exception in thread a:\n" + traceback("OSError"),
            "KeyError",
            "1",
        ),
        ("Exception in thread a:\n" + traceback("OSError: 2"), "OSError", "2"),
        (" 50%|##   | 5/10\r" + traceback("KeyError: 1"), "KeyError", "1"),
        (
            traceback("KeyError: 1") + "Segmentation fault (core dumped)",
            "SIGSEGV",
            "Segmentation fault",
        ),
        ("Aborted (core dumped)\n" + traceback("KeyError: 1"), "KeyError", "1"),
        (">       assert 1 == 2\nE       assert 1 == 2\n", "AssertionError", "assert 1 == 2"),
        ("E   AssertionError: low\nE   assert 1 > 2\n", "AssertionError", "low\nassert 1 > 2"),
    ],
)
def test_awkward_logs(log, kind, message):
    assert find_exception(log) == Failure(type=kind, message=message)


@pytest.mark.parametrize(
    "log",
    ["", "a.py:3: UserWarning: slow", "ERROR: no space", "CUDA Error: 2", "except KeyError: pass"],
)
def test_no_exception_is_made_up(log):
    assert find_exception(log) is None


def test_a_fragment_is_found_across_the_cut_between_chunks():
    for shift in range(0, 24, 5):
        log = "x " * ((1 << 19) - shift) + "\x1b[1mneedle\x1b[0m in\r\nthe log " + "y " * 50
        assert "needle in the log" in searchable(plain_text(log))


words = st.sampled_from(
    ["shape", "(3,", "4)", "can't", '"x"', "KeyError:", "é", "/a/b.py", "0x7f", "#", "{a:", "no"]
)
messages = st.lists(words, min_size=1, max_size=12).map(lambda chosen: " ".join(["bad", *chosen]))
classes = st.from_regex(r"[A-Z][a-z]{2,8}(Error|Exception)", fullmatch=True)
sources = st.sampled_from(
    [
        "step()",
        'raise Other("ValueError: decoy")',
        "except OSError: retry()",
        "raise KeyError(",
        "x: int = f()",
    ]
)


@seeded
@given(
    classes,
    st.sampled_from(["", "lab.errors."]),
    messages,
    sources,
    st.sampled_from(list(MANGLERS)),
)
def test_the_last_exception_comes_back_from_any_mangling(kind, module, message, source, how):
    log = (
        traceback("LookupError: earlier")
        + "\nDuring handling of the above exception, another exception occurred:\n\n"
        + traceback(f"{module}{kind}: {message}", source)
    )
    assert find_exception(MANGLERS[how](log)) == Failure(type=kind, message=message)


pieces = st.one_of(
    st.text(max_size=6),
    st.sampled_from(
        [
            *("Traceback (most recent call last)", ":", "\n", " ", 'File "a", line 1', "╭─", "╯"),
            *("KeyError: ", "E   ", "\x1b[", "\x1b]0;", "+ Exception Group ", "| ", "\x9b", "[1m"),
            "JaxStackTraceBeforeTransformation: ",
        ]
    ),
)


@seeded
@given(st.lists(pieces, max_size=25).map("".join))
def test_any_text_gets_an_answer_free_of_control_characters(log):
    failure = find_exception(log)
    assert not diagnose(failure or NOTHING_RAISED, log)[0].harmless
    if failure:
        assert not {"\x1b", "\x9b", "\x07", "\r"} & set(failure.type + failure.message)


@seeded
@given(classes, st.one_of(messages, st.text()))
def test_the_expect_block_is_yaml_that_matches_its_failure(kind, message):
    block = expect_block(Failure(type=kind, message=message))
    expect = yaml.load(block, yaml.BaseLoader)["expect"]
    assert expect["type"] == kind
    assert expect.get("message", "") in message


@pytest.mark.parametrize(
    ("message", "fragment"),
    [
        ("[Errno 2] No such file or directory: '/home/ada/a.yaml'", "No such file or directory"),
        ("<Agent at 0x7f3a> cannot be converted to an array", "cannot be converted to an array"),
        ("shapes (3,) and (4,) differ in their last axis", "differ in their last axis"),
        ("17", ""),
    ],
)
def test_the_expected_message_leaves_out_what_varies(message, fragment):
    assert stable_fragment(message) == fragment


@pytest.mark.parametrize(
    "log",
    [
        "RuntimeError: \nThe toolkit differs.\n",
        "[rank0]: RuntimeError:\n[rank0]: The toolkit differs.\n",
        "RuntimeError   Traceback (most recent call last)\n--> 1 f()\n\nRuntimeError: \n"
        "The toolkit differs.\n",
    ],
)
def test_a_message_may_begin_on_the_next_line(log):
    assert find_exception(log).message == "The toolkit differs."
