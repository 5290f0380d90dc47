import pytest

from repromatrix.search.revive.public_study import without_secrets
from repromatrix.study.cells import Cell
from repromatrix.study.job import Job
from repromatrix.study.load import build_study


def public(folder, axes=None, **keys):
    cell = {"python": "3.11", **(axes or {})}
    document = {"matrix": {axis: [x] for axis, x in cell.items()}, "repros": {"r": keys}}
    (repro,) = build_study(document, folder, lambda *_: "").repros
    return without_secrets(Job(repro, Cell(cell), repro.environment))


@pytest.mark.parametrize(
    ("words", "line", "secrets"),
    [
        (["--api-key=a b"], '--api-key="${API_KEY:?}"', {"API_KEY": "a b"}),
        (["hf.token=abcd", ""], "hf.token=\"${HF_TOKEN:?}\" ''", {"HF_TOKEN": "abcd"}),
        (["x --token abcd y"], "'x --token '\"${TOKEN:?}\"' y'", {"TOKEN": "abcd"}),
        (
            ["h://x/?a=1&key=abcd"],
            "'h://x/?a=1&key='\"${URL_CREDENTIALS:?}\"",
            {"URL_CREDENTIALS": "abcd"},
        ),
        (["X-Token: abcd"], "'X-Token: '\"${X_TOKEN:?}\"", {"X_TOKEN": "abcd"}),
        (
            ["--token", "abcd", "--token", "efgh"],
            '--token "${TOKEN:?}" --token "${OTHER_TOKEN:?}"',
            {"TOKEN": "abcd", "OTHER_TOKEN": "efgh"},
        ),
        (["t.py::TestToken::test_a"], "t.py::TestToken::test_a", {}),
        (["--auth", "--key", "0", "--key-file=k"], "--auth --key 0 --key-file=k", {}),
    ],
)
def test_a_secret_among_the_arguments_becomes_a_variable(tmp_path, words, line, secrets):
    study = public(tmp_path, command=["run", *words])
    assert (study.shell_line, study.secrets) == (f"run {line}", secrets)
    assert study.document["repros"]["r"] == (
        {"command": ["sh", "-c", f"exec run {line}"], "pass_env": list(secrets)}
        if secrets
        else {"command": ["run", *words]}
    )


def test_a_secret_of_the_shell_is_referred_to_by_its_own_name(tmp_path, monkeypatch):
    monkeypatch.setenv("LAB_TOKEN", "made-up-1234")
    assert public(tmp_path, command=["run", "made-up-1234"]).shell_line == 'run "${LAB_TOKEN:?}"'


def test_axes_variables_and_addresses_lose_their_secrets(tmp_path):
    study = public(
        tmp_path,
        {"env:A_TOKEN": "abcd", "arg:--size": "3"},
        command=["run"],
        env={"DATABASE": "pg://ada:pw@host/x", "USE_AUTH": "1"},
        requires=["lib @ https://ada:pw@host/lib-1-py3-none-any.whl"],
    )
    assert study.lost_credentials
    assert study.document == {
        "matrix": {"python": ["3.11"]},
        "repros": {
            "r": {
                "command": ["run"],
                "args": ["--size=3"],
                "env": {"USE_AUTH": "1"},
                "pass_env": ["DATABASE", "A_TOKEN"],
                "requires": ["lib @ https://host/lib-1-py3-none-any.whl"],
            }
        },
    }
