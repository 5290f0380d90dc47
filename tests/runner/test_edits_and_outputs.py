"""What a search can put into an attempt, and get back from it."""

from dataclasses import replace

import pytest

from repromatrix.commands.shared.setup import Execution, open_study
from repromatrix.guest.output import MOST_VALUES
from repromatrix.listener import Listener
from repromatrix.runner import attempt_folder
from repromatrix.study.flags import Selection
from repromatrix.study.job import Overlay
from rigs.index import buildable_files

pytestmark = pytest.mark.usefixtures("index")


def evaluate(backend="venv", **changes):
    """Evaluate the study's one job, as a command of its own would."""
    with open_study(Selection(), Execution(backend=backend), Listener()) as opened:
        (job,) = opened.jobs
        varied = replace(job, **changes).at(job.cell)
        return opened.evaluator.evaluate(opened.evaluator.plan(varied))


def test_a_metric_has_its_series_and_only_its_true_last_value(user):
    user.study(f"""
        for loss in (1, "?", 0.5): print("metric: loss=%s" % loss)
        print("metric: gone=0.5\\nmetric: gone=None never=[1 2] big=%d" % (2**63 + 1))
        for n in range({MOST_VALUES} + 5): print("metric: step=%d" % n)
        """)
    for cached in (False, True):
        done = evaluate()
        (sample,) = done.samples
        last = {"loss": "0.5", "big": "9223372036854775809", "step": f"{MOST_VALUES + 4}.0"}
        assert (done.result.cached, done.result.metrics, sample.metrics) == (cached, last, last)
        assert sample.unreadable == {"gone": "None", "never": "[1 2]"}
        assert sample.series["loss"] == ["1.0", "?", "0.5"]
        assert sample.series["step"] == [f"{n}.0" for n in range(MOST_VALUES)]
        assert not {"series", "unreadable"} & sample.model_dump().keys()


def test_a_traceback_that_quotes_the_printing_line_is_no_value(user):
    user.study("for n in (1, 0): print(f'metric: x={1 / n}')")
    (sample,) = evaluate().samples
    assert (sample.metrics, sample.unreadable, sample.series) == ({"x": "1.0"}, {}, {"x": ["1.0"]})


def test_an_attempt_sees_the_overlay_and_each_overlay_has_its_own_result(user, backend):
    user.study("import helper; print('metric: n=%d' % helper.N)")
    user.write("helper.py", "N = 1")
    script = b"import glob, new.part; print('metric: n=%d' % len(glob.glob('[rhn]*')))"
    overlays = [{}, {"helper.py": b"N = 2"}, {"r.py": script, "new/part.py": b""}]
    for cached in (False, True):
        results = [evaluate(backend, overlay=Overlay(each)).result for each in overlays]
        assert [(x.cached, x.metrics) for x in results] == [
            (cached, {"n": n}) for n in ("1.0", "2.0", "3.0")
        ]
    assert (user.folder / "helper.py").read_text() == "N = 1"
    assert sorted(path.name for path in user.folder.rglob("*.py")) == ["helper.py", "r.py"]
    user.write("r.py", "import helper; print('metric: n=%d' % -helper.N)")
    assert evaluate(backend, overlay=Overlay(overlays[1])).result.metrics == {"n": "-2.0"}


def test_an_edit_keeps_a_files_mode_and_reaches_it_through_a_link(user):
    user.write("tools/real.sh", "#!/bin/sh\nexit 1").chmod(0o755)
    (user.folder / "go").symlink_to("tools/real.sh")
    user.study(command=["sh", "-c", "./go && tools/real.sh"])
    assert evaluate(overlay=Overlay({"go": b"#!/bin/sh\n"})).result.outcome == "pass"
    assert evaluate().result.outcome == "fail"


def test_a_project_is_built_from_the_overlay(user):
    code = "import glob; assert glob.glob('new/*') == ['new/part'], 'a file is missing'"
    for name, text in buildable_files("mine", "1", code="N = 1").items():
        user.write(f"repo/{name}", text)
    line = "import mine; print('metric: n=%d' % mine.N)"
    user.study(project="repo", command=["python", "-I", "-c", line])
    backend = buildable_files("mine", "1", code="N = 2", build_code=code)["backend.py"]
    edited = Overlay({"backend.py": backend.encode(), "new/part": b""})
    results = [evaluate(overlay=each).result for each in (Overlay(), edited, Overlay())]
    assert [(x.cached, x.metrics["n"]) for x in results] == [
        (False, "1.0"),
        (False, "2.0"),
        (True, "1.0"),
    ]
    assert sorted(x.name for x in (user.folder / "repo").iterdir()) == [
        "backend.py",
        "pyproject.toml",
    ]


def test_the_files_that_an_attempt_wrote_come_back_also_from_the_store(user, backend, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "s3cr3t-value-123")
    private = user.write("../private", "the host's")
    user.write("out/stale.txt", "from a run by hand")
    user.write("out/values.txt", "old")
    code = f"""
    import os
    open("out/values.txt", "w").write("new")
    open("out/raw.bin", "wb").write(bytes([255, 0]))
    open("out/token.txt", "w").write(os.environ["API_TOKEN"])
    open("unasked.txt", "w").close()
    os.symlink({str(private)!r}, "out/link.txt")
    """
    user.study(code, pass_env=["API_TOKEN"])
    assert evaluate(backend).files == {}
    wanted = {"out/values.txt": b"new", "out/raw.bin": bytes([255, 0]), "out/token.txt": b"***"}
    for cached in (False, True, False):
        done = evaluate(backend, outputs=("out/*", "never"))
        assert done.result.cached == cached
        assert {name: path.read_bytes() for name, path in done.files.items()} == wanted
        if cached:
            done.files["out/raw.bin"].unlink()
    assert (user.folder / "out/values.txt").read_text() == "old"


def test_outputs_that_are_too_large_are_refused(user, monkeypatch):
    monkeypatch.setattr(attempt_folder, "MAX_OUTPUT_BYTES", 1000)
    user.study("open('big', 'w').write('x' * 2000)")
    result = evaluate(outputs=("big",)).result
    assert (result.outcome, "have it write less" in result.reason) == ("not-run", True)
