import pytest
from pydantic import ValidationError

from diagnosis.logs import MANGLERS, MANIFEST, captured
from repromatrix.diagnosis.catalogue import NOTHING_RAISED, Entry, built_in_entries, diagnose
from repromatrix.diagnosis.tracebacks import find_exception
from repromatrix.results import Failure

UNRELATED = Failure(type="ZeroDivisionError", message="division by zero")


def ids(error, log, extra=()):
    return [finding.id for finding in diagnose(error, log, extra)]


def ids_when_pasted(log):
    return ids(find_exception(log) or NOTHING_RAISED, log)


def entry(**fields):
    return Entry.model_validate({"id": "ours", "cause": "Why.", "remedy": "How."} | fields)


@pytest.mark.parametrize("name", MANIFEST["captured"])
def test_real_output_gets_its_findings(name):
    assert ids_when_pasted(captured(name)) == MANIFEST["captured"][name]["findings"]


@pytest.mark.parametrize("how", MANGLERS)
def test_mangling_changes_no_cause(how):
    expected = {name: recipe["findings"][0] for name, recipe in MANIFEST["captured"].items()}
    assert {
        name: ids_when_pasted(MANGLERS[how](captured(name)))[0] for name in expected
    } == expected


@pytest.mark.parametrize("name", MANIFEST["composed"])
def test_composed_sample_gets_its_entry(name):
    sample = MANIFEST["composed"][name]
    if "type" in sample:
        found = ids(Failure(type=sample["type"], message=""), "")
    else:
        found = ids_when_pasted(sample["log"])
    harmless = next(entry.harmless for entry in built_in_entries() if entry.id == name)
    assert found == (["unknown", name] if harmless else [name])


def test_every_entry_has_a_source_and_one_kind_of_sample():
    real = {found for recipe in MANIFEST["captured"].values() for found in recipe["findings"]}
    samples = [*(real - {"unknown"}), *MANIFEST["composed"]]
    assert sorted(entry.id for entry in built_in_entries()) == sorted(samples)
    assert all(entry.source for entry in built_in_entries())


@pytest.mark.parametrize("name", [name for name in MANIFEST["captured"] if name.startswith("uv-")])
def test_an_installer_log_needs_no_error(name):
    assert ids(None, captured(name)) == MANIFEST["captured"][name]["findings"]


def test_noise_is_never_the_cause():
    findings = diagnose(UNRELATED, captured("tensorflow-noise"))
    assert (findings[0].id, findings[0].harmless) == ("unknown", False)
    assert [finding.harmless for finding in findings[1:]] == [True, True, True]


def test_words_that_are_usually_noise_are_not_called_harmless_when_raised():
    raised = Failure(type="RuntimeError", message="Unable to initialize backend 'tpu': no libtpu")
    assert ids(raised, f"RuntimeError: {raised.message}") == ["unknown"]


def test_a_cpu_fallback_is_the_cause_only_of_a_cpu_fallback():
    log = captured("cpu-fallback")
    (cause,) = diagnose(Failure(type="CpuFallback", message=""), log)
    assert (cause.id, cause.harmless) == ("cpu-fallback-old-jax", False)
    for error in (UNRELATED, None):
        unknown, noise = diagnose(error, log)
        assert (unknown.id, noise.id, noise.harmless) == ("unknown", cause.id, True)


def test_a_survived_problem_is_mentioned_but_not_blamed():
    findings = diagnose(UNRELATED, MANIFEST["composed"]["cudnn-not-loaded"]["log"])
    assert [(finding.id, finding.harmless) for finding in findings[:2]] == [
        ("unknown", False),
        ("cudnn-not-loaded", False),
    ]


def test_a_handled_exception_is_not_blamed():
    assert ids_when_pasted(captured("key-array") + captured("chained-3.13")) == ["unknown"]


def test_a_logged_optional_import_is_not_blamed():
    log = "Failed to import warp: No module named 'warp'\n"
    assert ids(Failure(type="ExitStatus", message="1"), log) == ids(None, log) == ["unknown"]


def test_a_wrapped_exception_is_diagnosed_by_its_cause():
    log = (
        f"{captured('key-array')}\n"
        "The above exception was the direct cause of the following exception:\n\n"
        'Traceback (most recent call last):\n  File "a.py", line 1, in <module>\n'
        "RuntimeError: the agent did not load\n"
    )
    assert ids_when_pasted(log) == ["jax-key-array-removed"]


def test_an_exit_status_is_diagnosed_by_the_exception_in_its_log():
    assert ids(Failure(type="ExitStatus", message="1"), captured("no-module")) == ["module-missing"]


def test_a_crash_is_diagnosed_by_the_warning_before_it():
    crash = Failure(type="SIGSEGV", message="")
    assert ids(crash, captured("numpy-2")) == ["numpy-2-abi"]
    assert ids(crash, "") == ["segmentation-fault"]


def test_source_that_rich_shows_around_a_frame_is_not_matched():
    source = '│   41 │   warn("No GPU/TPU found, falling back to CPU")   │'
    assert ids(UNRELATED, f"╭──╮\n{source}\n╰──╯\n") == ["unknown"]


def test_also_must_be_in_the_log():
    assert ids_when_pasted(captured("prepare-obs").replace("prepare_obs", "join")) == ["unknown"]


def test_a_message_pasted_alone_is_diagnosed():
    assert ids_when_pasted("module 'jax.random' has no attribute 'KeyArray'") == [
        "jax-key-array-removed"
    ]


def test_a_study_entry_comes_first_or_replaces_by_id():
    log = captured("key-array")
    error = find_exception(log)
    assert ids(error, log, [entry(log="BUG.PY")]) == ["ours", "jax-key-array-removed"]
    (only,) = diagnose(error, log, [entry(id="jax-key-array-removed", message="KeyArray")])
    assert only.cause == "Why."


def test_a_study_entry_takes_strings_for_everything():
    _, noise = diagnose(
        UNRELATED, "a licence\n  notice", [entry(log="licence notice", harmless="true")]
    )
    assert (noise.id, noise.harmless) == ("ours", True)


def test_fragments_are_literal():
    assert ids(UNRELATED, "", [entry(message="d.*o")]) == ["unknown"]
    assert ids(UNRELATED, "got (a+)+$ here", [entry(log="(a+)+$")]) == ["ours"]


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({}, "nothing to match"),
        ({"message": " "}, "at least 1 character"),
        ({"log": "x", "regex": "x"}, "Extra inputs"),
        ({"log": "x", "id": "unknown"}, "Choose another"),
    ],
)
def test_a_bad_entry_is_refused(fields, complaint):
    with pytest.raises(ValidationError, match=complaint):
        entry(**fields)
