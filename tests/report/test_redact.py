import os
import socket
import time

import pytest

from report.samples import canonical, lock_for, result, run_of
from repromatrix.report.publish import publish
from repromatrix.report.redact import Redactor
from repromatrix.results import Failure, text_key
from repromatrix.search.bisect.answer import Bisection
from repromatrix.secrets.door import note_secrets

SUPERUSER_HOME = os.path.expanduser("~root")


@pytest.fixture
def on_host(monkeypatch):
    def redactor(host="node-17.lab.example", secrets=(), **variables):
        monkeypatch.setattr(socket, "gethostname", lambda: host)
        for name, value in ({"HOME": "/nfs/people/ada"} | variables).items():
            monkeypatch.setenv(name, value)
        note_secrets(secrets)
        return Redactor()

    return redactor


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('File "/nfs/people/ada/x.py"', 'File "~/x.py"'),
        ("/mnt/nfs/people/ada/x", "/mnt/~/x"),
        (f"PATH=/home/bob/bin:/Users/eve.b/bin:{SUPERUSER_HOME}/bin", "PATH=~/bin:~/bin:~/bin"),
        ("gcc -I/home/bob/include in /home/bob.", "gcc -I~/include in ~."),
        (r"C:\Users\bob\x.py", r"~\x.py"),
        ("\x1b[32m/home/bob\x1b[0m", "~"),
        ("x @ file:///home/bob/x.whl", "x @ file://${HOME}/x.whl"),
        ("https://ada:p@ss@example.org/page", "https://example.org/page"),
        ("git+https://tok@example.org/r.git@v1", "git+https://example.org/r.git@v1"),
        (
            "https://example.org/f?a=1&X-Amz-Signature=ff",
            "https://example.org/f?a=1&X-Amz-Signature=***",
        ),
        ("on node-17.lab.example, NODE-17:12", "on redacted-host, redacted-host:12"),
        ("events.out.node-17.0", "events.out.redacted-host.0"),
    ],
)
def test_private_things_are_removed_once(on_host, before, after):
    redactor = on_host()
    assert redactor.text(before) == after
    assert redactor.text(after) == after


@pytest.mark.parametrize("host", ["test", "jax", "1", "ab12", "ubuntu", "cuda12", "tensorstore"])
def test_ordinary_text_is_left_alone(on_host, host):
    redactor = on_host(
        host,
        secrets=["1", "", "true", "0.4.30", "ab12ab12"],
        API_KEY="test",
        TOKENIZERS_PARALLELISM="platform",
        SSH_AUTH_SOCK="/tmp/agent",
    )
    text = (
        f"{lock_for('0.4.30')}tensorstore==0.1.1\n1 test passed in test.py:1, true on ubuntu\n"
        "jax[cuda12] platform /tmp/agent /rootfs /tmp/x/home/cache https://example.org/home/page\n"
        "git+ssh://git@example.org/r.git@v1\n"
    )
    assert redactor.text(text) == text


def test_a_host_named_like_a_word_goes_where_it_is_a_host(on_host):
    text = "ada@test http://test:80 hostname: test\ntest:41:41 NCCL INFO\nthe test passed"
    assert on_host("test").text(text) == (
        "ada@redacted-host http://redacted-host:80 hostname: redacted-host\n"
        "redacted-host:41:41 NCCL INFO\nthe test passed"
    )


def test_secrets_go_in_every_spelling(on_host):
    redactor = on_host(
        secrets=["given/value+1", "swordfish"],
        HF_TOKEN="hf_abcDEF123",
        PGPASSWORD="1234",
        SIGNING_KEY="first-line-of-a-long-key\nsecond-line-of-a-long-key",
        INDEX="https://ada:inside%21url@example.org",
    )
    text = (
        "given/value+1 given%2Fvalue%2B1 swordfish xhf_abc\x1b[1mDEF123 PGPASSWORD=1234 "
        "second-line-of-a-long-key inside!url step 1234"
    )
    assert redactor.text(text) == "*** *** *** x*** PGPASSWORD=*** *** *** step 1234"


def test_a_run_keeps_its_names_and_its_texts_are_rekeyed(on_host):
    log = "agent-1 read /home/bob/x"
    run = run_of(result(repro="agent-1", files={"log": text_key(log)}), texts=[log])
    clean = on_host("agent-1").run(run)
    assert clean.results[0].repro == "agent-1"
    assert clean.texts == {text_key("redacted-host read ~/x"): "redacted-host read ~/x"}
    assert clean.text(clean.results[0], "log") == "redacted-host read ~/x"


def test_a_run_with_nothing_private_is_unchanged(on_host):
    assert on_host(secrets=["reproduced-not"]).run(canonical()) == canonical()


def test_no_published_file_holds_anything_private(on_host, tmp_path, monkeypatch):
    on_host(HF_TOKEN="hf_abcDEF123")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    leak = "hf_abcDEF123 /nfs/people/ada node-17 https://u:hunter2@example.org"
    fields = {"reason": leak, "rerun": [leak], "metrics": {leak: leak}}
    fields["files"] = {"log": text_key(leak), "lock": text_key(leak)}
    failure = Failure(type="E", message=leak, frame=leak)
    results = result("fail", error=failure, **fields), result(jax="0.4.30", **fields)
    written = publish(run_of(*results, texts=[leak], title=leak), tmp_path)
    assert len(written) == 10
    for path in [*written, tmp_path / "summary"]:
        for private in (b"hf_abc", b"people/ada", b"node-17", b"hunter2"):
            assert private not in path.read_bytes(), path


@pytest.mark.parametrize("piece", ["a", "://", "?a", "/home", "node-17.", "\x1b]", "key="])
def test_a_long_line_takes_no_longer_than_its_length_warrants(on_host, piece):
    redactor = on_host(secrets=["1"])
    started = time.process_time()
    redactor.text(piece * 50_000)
    assert time.process_time() - started < 1


def test_data_survives_values_that_are_spelt_like_it(on_host):
    on_host("jaxtyping", secrets=["t0k3n-abcdef"], MODEL_KEY="tensorflow")
    lock = "tensorflow==2.0\njaxtyping @ https://ada:pw@example.org/t0k3n-abcdef/channels.whl\n"
    one = result(
        repro="channels",
        axes={"tensorflow": "2.0", "env:KERAS_BACKEND": "pytorch"},
        packages={"tensorflow": "2.0", "jaxtyping": "1"},
        files={"lock": text_key(lock), "log": text_key("on pytorch")},
        rerun=["--repro", "channels", "--only", "tensorflow=2.0"],
    )
    redactor = Redactor(settings=["channels", "pytorch"])
    clean = redactor.run(run_of(one, texts=[lock, "on pytorch"]))
    (kept,) = clean.results
    assert kept.model_dump(exclude={"files"}) == one.model_dump(exclude={"files"})
    assert clean.text(kept, "lock") == lock.replace("ada:pw@", "").replace("t0k3n-abcdef", "***")
    assert clean.text(kept, "log") == "on ***"


def test_a_search_answer_keeps_its_package_and_pin(on_host):
    on_host(secrets=["t0k3n-abcdef"])
    fields = {"repro": "r", "kind": "releases", "package": "tensorflow", "pin": "tensorflow<2"}
    answer = Bisection(summary="tensorflow 2 printed t0k3n-abcdef", **fields)
    clean = Redactor(settings=["tensorflow"]).answer(answer)
    assert clean == Bisection(summary="tensorflow 2 printed ***", **fields)


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "latin-1", "utf-16", "utf-16-be", "utf-32"]
)
def test_a_file_is_redacted_in_its_own_encoding(on_host, encoding):
    redactor, text = on_host(HF_TOKEN="hf_abcDEF123"), "café\f = '{}'\r\n"
    assert redactor.file(text.format("hf_abcDEF123").encode(encoding)) == text.format("***").encode(
        encoding
    )


def test_a_binary_file_is_whole_or_withheld(on_host):
    redactor, binary = on_host(HF_TOKEN="hf_abcDEF123"), b"\x80\x04\0\0\0/home/bob/x "
    assert redactor.file(binary) == binary
    assert redactor.file(binary + b"hf_abcDEF123") is None


def test_a_tests_id_loses_only_our_own_home(on_host):
    tests = {"t[/home/a]": "failed", "t[/home/b]": "passed", "t[/nfs/people/ada/x]": "passed"}
    run = canonical()
    run = run.model_copy(update={"results": [run.results[0].model_copy(update={"tests": tests})]})
    assert [*on_host().run(run).results[0].tests] == ["t[/home/a]", "t[/home/b]", "t[~/x]"]


def test_tests_that_differ_only_in_a_secret_stay_apart(on_host):
    tests = {"t[https://a:b@example.org]": "failed", "t[https://example.org]": "passed"}
    run = canonical()
    run = run.model_copy(update={"results": [run.results[0].model_copy(update={"tests": tests})]})
    assert on_host().run(run).results[0].tests == {
        "t[https://example.org]#2": "failed",
        "t[https://example.org]": "passed",
    }
