"""Variables and arguments as axes."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import repromatrix
from rigs.user_folder import outcomes

pytestmark = pytest.mark.usefixtures("index")
X64 = "import os; assert os.environ.get('JAX_ENABLE_X64') != '1'"
SHOW = "import json, os, sys; print(json.dumps([os.environ.get('V'), *sys.argv[1:]]))"


def printed(**options):
    run = repromatrix.run(**{"backend": "venv"} | options)
    return [json.loads(run.text(result, "log")) for result in run.results]


def test_a_variable_keys_the_attempt_but_not_the_lock(user, index, own_cache):
    index.add("lib", "1")
    user.study(X64, {"lib": "1", "env:JAX_ENABLE_X64": [1, 0, "unset"]})
    done = user.cli("run", "--backend=venv")
    assert "Fails only with JAX_ENABLE_X64=1" in done.stdout
    results = user.run()
    assert outcomes(results, "env:JAX_ENABLE_X64") == {"unset": "pass", "0": "pass", "1": "fail"}
    assert all(result.cached for result in results)
    assert len({result.files["lock"] for result in results}) == 1
    assert len(list(own_cache.glob("environments/*/ready"))) == 1


def test_values_reach_the_program_as_typed(user, backend, monkeypatch):
    monkeypatch.setenv("V", "the host's")
    values = [None, "", " --a=1,2  --b ", 'it\'s "so"', "Latest"]
    user.study(SHOW, {"env:V": values}, env={"V": "the repro's"}, pass_env=["V"])
    assert [words[0] for words in printed(backend=backend)] == [None, *sorted(values[1:])]


def test_unset_also_takes_away_a_default_and_an_images_variable(user, backend):
    code = "import os; assert not {'MPLBACKEND', 'VIRTUAL_ENV'} & os.environ.keys()"
    user.study(code, {"env:MPLBACKEND": "unset", "env:VIRTUAL_ENV": "unset"})
    assert user.one(backend=backend).outcome == "pass"


@pytest.mark.parametrize(
    ("axis", "values"),
    [
        ("0, 1", ["0", "1"]),
        ("--a=1 --b,--c", ["--a=1 --b", "--c"]),
        ('"--a=1,2 --b",unset', [None, "--a=1,2 --b"]),
        (r"a\,b,'c,d',''", ["", "a,b", "c,d"]),
        ('{"k":1},"say ""hi"""', ['say "hi"', '{"k":1}']),
    ],
)
def test_a_flag_splits_values_at_unquoted_commas(user, axis, values):
    user.write("r.py", SHOW)
    assert [words[0] for words in printed(target="r.py", axis=f"env:V={axis}")] == values


@pytest.mark.parametrize(
    ("axis", "args", "expected"),
    [
        ("arg:--batch=64,8,unset", "x", ["x", "x --batch=8", "x --batch=64"]),
        ("arg:-b=1", "", ["-b 1"]),
        ("arg:lr=0.1,0.05", "lr=3 x", ["lr=0.05 x", "lr=0.1 x"]),
        ('arg:--fast=unset,""', "", ["", "--fast"]),
        ("arg:--batch=1", "--batch 8 --batch-norm x", ["--batch 1 --batch-norm x"]),
        ("arg:--batch=unset,1", "--batch=8 x", ["x", "--batch=1 x"]),
        ('arg:--fast=unset,""', "--fast --x", ["--x", "--fast --x"]),
    ],
)
def test_an_argument_is_added_or_replaces_the_repros_own(user, axis, args, expected):
    user.study(SHOW, args=args)
    assert [" ".join(words[1:]) for words in printed(axis=axis)] == expected


def test_an_argument_in_a_command_is_replaced_but_not_the_interpreters(user):
    user.write("r.py", SHOW)
    user.study(None, {"arg:--n": 2, "arg:-m": "slow"}, command="python -m r --n=1")
    assert printed() == [[None, "--n=2", "-m", "slow"]]


def test_a_file_that_a_value_names_comes_with_the_script(user):
    user.write("a.txt", "1")
    user.write("b.txt", "0")
    user.study("import sys; 1 / int(open(sys.argv[2]).read())", {"arg:-f": ["a.txt", "b.txt"]})
    assert [result.reason for result in user.run()] == ["", "ZeroDivisionError: division by zero"]


def test_exclude_include_only_and_the_rerun_command(user):
    top = {
        "exclude": [{"env:V": "a,b c", "arg:--n": 1}, {"env:V": None, "arg:--n": 2}],
        "include": [{"env:V": "A", "arg:--n": 3}],
    }
    user.study(SHOW, {"env:V": ["unset", "a,b c"], "arg:--n": [1, 2]}, top)
    assert printed() == [[None, "--n=1"], ["a,b c", "--n=2"], ["A", "--n=3"]]
    for only in ("env:V=a,b c", 'env:V="a,b c"', "arg:--n=2"):
        assert printed(only=only) == [["a,b c", "--n=2"]]
    for result in user.run(env="W=x y"):
        (again,) = user.json(*result.rerun[1:], "--backend=venv")["results"]
        assert (again["cell"], again["cached"]) == (result.cell, True)


def test_env_sets_a_variable_in_every_cell_and_narrows_its_axis(user):
    user.study(SHOW, {"arg:--n": [1, 2]}, env={"V": "old"})
    assert printed(env="V=a=b,c") == [["a=b,c", "--n=1"], ["a=b,c", "--n=2"]]
    user.study(SHOW, {"env:V": [0, 1]})
    assert [result.cell["env:V"] for result in user.run(env={"V": 2})] == ["2"]


def test_a_secret_value_is_in_no_report_and_no_file_name(user):
    user.study(
        "import os; print(os.environ.get('HF_TOKEN'))",
        {"env:HF_TOKEN": ["unset", "hf_s3cr3tValue"]},
    )
    user.cli("run", "--backend=venv", "--env=API_KEY=an0therS3cret")
    for path in (user.folder / "reports").rglob("*"):
        text = path.name + (path.read_text(errors="replace") if path.is_file() else "")
        assert "s3cr3t" not in text and "S3cret" not in text, path


def test_an_export_holds_the_cells_settings(user, monkeypatch):
    user.study(SHOW, {"env:V": ["unset", "a b"], "arg:--n": ["1", "x, y"]})
    assert "--only env:V=unset --only 'arg:--n=\"x, y\"'" in user.cli("export", code=2).stderr
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    monkeypatch.setenv("V", "the reader's")
    for out, value in (("set", "a b"), ("unset", None)):
        only = (f"--only=env:V={value or 'unset'}", "--only=arg:--n=x, y")
        user.cli("export", "--backend=venv", *only, f"--out={out}")
        assert json.loads(subprocess.check_output([f"{out}/run.sh"])) == [value, "--n=x, y"]


def test_blame_finds_a_variable_that_breaks_together_with_a_release(user, index):
    index.add_history("lib", ["", "", X64, X64])
    matrix = {"lib": ["1.0", "4.0"], "env:JAX_ENABLE_X64": [0, 1], "arg:--n": ["a b", "c,d"]}
    user.study("import lib", matrix)
    answer = repromatrix.blame(
        good="lib=1.0,env:JAX_ENABLE_X64=0,arg:--n=a b",
        bad='lib=4.0 arg:--n="c,d" env:JAX_ENABLE_X64=1',
        backend="venv",
    )
    assert [(c.package, c.last_good, c.first_bad, c.pin) for c in answer.culprits] == [
        ("env:JAX_ENABLE_X64", "0", "1", None),
        ("lib", "2.0", "3.0", "lib<3.0"),
    ]
    assert answer.changed["arg:--n"] == ("a b", "c,d")


def test_blame_from_a_red_cell_or_from_lists_keeps_the_settings(user, index):
    index.add_history("lib", ["", X64])
    user.study("import lib", {"lib": "2.0", "env:JAX_ENABLE_X64": ["unset", 1]})
    answer = repromatrix.blame(bad="env:JAX_ENABLE_X64=1", backend="venv")
    assert answer.summary.startswith("The culprit is env:JAX_ENABLE_X64 unset → 1.")
    good, bad = (user.write(f"{x}.txt", f"lib=={x}") for x in ("1.0", "2.0"))
    answer = repromatrix.blame(good=good, bad=bad, only="env:JAX_ENABLE_X64=1", backend="venv")
    assert [culprit.package for culprit in answer.culprits] == ["lib"]


def test_bisect_holds_the_value_with_which_the_bad_end_fails(user, index):
    index.add_history("lib", ["", "", "import os; assert os.environ['V'] != '0'"])
    user.study("import lib", {"lib": "1.0", "env:V": [0, 1]})
    answer = repromatrix.bisect(good="1.0", backend="venv")
    assert (answer.first_bad, answer.cell["env:V"], answer.confirmed) == ("3.0", "0", True)


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        (["--axis", "JAX_ENABLE_X64=0,1"], "write env:JAX_ENABLE_X64"),
        (["--axis", "XLA_FLAGS=--a b"], "write env:XLA_FLAGS"),
        (["--axis=--batch=1,64"], "write arg:--batch=1,64"),
        (["--axis", "env:A B=1"], "AXIS=VALUE"),
        (["--axis", "env:V=1,"], "AXIS=VALUE"),
        (["--axis", "env:CUDA_VISIBLE_DEVICES=0,1"], "Use --cuda and --gpus"),
        (["--axis", "env:V=1", "--only", "V=1"], "Did you mean 'env:V'?"),
        (["--axis", "env:V=1", "--only", "env:V=1.0"], "The study has: 1"),
        (["--axis", "env:V=1", "--env", "V=2"], "both set V"),
        (["--env", "V"], "NAME=VALUE"),
        (["--axis", "arg:--n=unset", "--", "--n", "1"], "Remove --n from"),
    ],
)
def test_a_mistake_names_its_fix(user, flags, advice):
    user.write("r.py", "")
    assert advice in user.cli("run", "r.py", "--backend=venv", *flags, code=2).stderr
