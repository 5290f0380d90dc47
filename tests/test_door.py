import json
import time

import pytest

from repromatrix.secrets.door import door, hide, note_addresses, note_arguments, note_secrets
from repromatrix.secrets.names import secret_arguments
from repromatrix.text import one_line


@pytest.mark.parametrize(
    "words",
    [
        ["--api-key=hunter22"],
        ["--password", "hunter22"],
        ["+hub.token=hunter22"],
        ["--env=HF_TOKEN=hunter22"],
        ["sh", "-c", "API_KEY=hunter22 python t.py"],
        ["sh", "-c", "python t.py --password 'hunter22' && ls"],
        ["sh", "-c", "python t.py --client-secret=hunter22; ls"],
        ["python", "-c", "login(token='hunter22')"],
        ["curl", "-H", "Authorization: Bearer hunter22"],
    ],
)
def test_a_secret_argument_is_found(words):
    assert set(secret_arguments(words)) == {"hunter22"}


@pytest.mark.parametrize(
    "line",
    [
        *("--max-tokens 512", "--key 0", "--tokenizer gpt2-medium", "--sort-key val_loss"),
        *("--token 7", "--token true", "--key 1.2.3", "--auth basic", "--monkey business"),
        *("--eos-token endoftext", "--token <unk>", "--token-file hub.token", "--key server.pem"),
        *("--password --verbose", "--no-password database", "--token $HF_TOKEN"),
        "login(token=os.environ['NAME'], password=getpass())",
    ],
)
def test_an_ordinary_argument_is_left_alone(line):
    note_arguments([*line.split(), line])
    assert hide(line) == line


def test_a_doubtful_name_hides_what_is_no_setting():
    note_arguments(["--key", "k3Jx9vQ2mB"])
    assert hide("sent k3Jx9vQ2mB") == "sent ***"


def test_json_keeps_its_shape_whatever_the_secrets():
    note_secrets(["123456", "outcome", 'a", "b', "reproduced", "abcd"])
    kept = {"outcome": "reproduced", "memory": 123456, "list": ["a", "b"], "word": "abcd"}
    given = {"log": 'x\n123456 a", "b', "rerun": ["--token", "abcd"], "env:A_KEY": "abcd"}
    hidden = {"log": "x\n*** ***", "rerun": ["--token", "***"], "env:A_KEY": "***"}
    assert json.loads(hide(json.dumps(kept | given))) == kept | hidden


def test_a_lock_keeps_its_pins_and_hashes():
    note_secrets(["tensorflow", "2.15.0", "abcdef12"])
    lock = "tensorflow==2.15.0 \\\n    --hash=sha256:00abcdef1200\n"
    assert hide(lock) == lock


def test_a_token_that_a_message_cuts_short_is_hidden():
    note_secrets(["hf_0123456789abcdefghij"])
    assert hide(one_line("no such token as hf_0123456789abcdefghij", 35)) == "no such token as ***…"


def test_the_password_of_an_address_is_hidden_alone_too():
    note_addresses("https://ada:p%40ss#word@example.org/f?token=t0k3n-of-a-query")
    assert hide("p@ss#word t0k3n-of-a-query ada") == "*** *** ada"


def test_a_seal_opens_only_for_who_has_the_secret(monkeypatch):
    monkeypatch.setenv("MY_TOKEN", 'q"uoted-é-value')
    note_addresses("https://ada:pw@example.org")
    given = {"log": 'q"uoted-é-value at https://ada:pw@example.org'}
    sealed = door().sealed(json.dumps(given | {"other": "https://bob:pw@example.org"}))
    assert "uoted" not in sealed and "pw" not in sealed
    assert json.loads(door().unsealed(sealed)) == given | {"other": "https://example.org"}
    monkeypatch.delenv("MY_TOKEN")
    assert door().unsealed(sealed) is None


@pytest.mark.parametrize("piece", ["a=", "-a ", "a='", "x-", "://a:", "token=", "="])
def test_a_long_argument_takes_no_longer_than_its_length_warrants(piece):
    started = time.process_time()
    note_arguments([piece * 20_000])
    hide(piece * 20_000)
    assert time.process_time() - started < 2
