import json
import re
import shlex
import shutil

import pytest
from rich.console import Console

from report.samples import result, run_of
from report.shell import in_a_shell
from repromatrix.report.document import dump_run, load_run
from repromatrix.report.formats.markdown import full_report
from repromatrix.report.formats.terminal import print_grid
from repromatrix.report.inject import END, START
from repromatrix.report.merge import merge_runs
from repromatrix.report.rerun import study_commands
from repromatrix.report.summary import Summary
from repromatrix.results import CheckoutInfo, ReproInfo
from rigs.index import wheel_bytes
from rigs.user_folder import PYTHON


def recommendation(run):
    return Summary(run).sections[0].recommendation


def test_a_readme_elsewhere_links_to_a_lock_that_installs_twice(user, index, tmp_path):
    index.add_history("lib", ["", ""])
    user.study("import lib", {"lib": ["2.0"]})
    reports = user.folder / "out (new)"
    readme = user.write("docs/README.md", f"{START}\n{END}\n")
    user.cli("run", "--backend=venv", "--out", reports, "--inject", readme)
    assert "(../out%20%28new%29/compatibility.md)" in readme.read_text()
    assert "[`r.txt`](recommended/r.txt)" in (reports / "compatibility.md").read_text()

    (elsewhere := tmp_path / "elsewhere").mkdir()
    shutil.copy(reports / "recommended/r.txt", elsewhere)
    command = re.search("```sh\n(.*)", (reports / "compatibility.md").read_text())[1]
    in_reports = recommendation(load_run(reports)).command
    for script, folder, venv in ((command, elsewhere, ".venv-r"), (in_reports, reports, ".venv")):
        check = f"{venv}/bin/python -c 'import lib; print(lib.VERSION)'"
        assert in_a_shell(f"{script} && {script} && {check}", folder, index) == "2.0\n"


@pytest.mark.parametrize(("outcome", "chosen"), [("pass", "1.0"), ("fail", "../lib")])
def test_a_candidate_is_recommended_only_if_no_release_passes(outcome, chosen):
    release = result(outcome, axes={"lib": "1.0"}, packages={"lib": "1.0"})
    candidate = result(axes={"lib": "../lib"}, packages={"lib": "1.1.dev0"})
    found = recommendation(run_of(release, candidate))
    assert found.result.cell["lib"] == chosen
    assert ("unreleased lib" in found.words) == (outcome == "fail")


def test_the_terminal_says_that_its_command_leaves_out_the_project():
    info = ReproInfo(checkouts=[CheckoutInfo(name="app", role="project")])
    console = Console(record=True)
    print_grid(run_of(result(), repros={"bug": info}), console)
    text = console.export_text()
    assert "For its dependencies alone, in the reports folder: uv venv" in text
    assert "You also need a checkout of the project app" in text


def test_no_link_is_made_where_it_could_not_lead_to_the_lock():
    text = full_report(Summary(run_of(result())), reports=None)
    assert "save the lock `recommended/bug.txt` from the run's reports" in text
    assert "](" not in text


def test_a_lock_that_is_not_enough_gets_a_command_that_builds_the_cell(user, index):
    wheel = user.folder / "tool-1.0-py3-none-any.whl"
    wheel.write_bytes(wheel_bytes("tool", "1.0"))
    user.study("import tool", requires=[f"./{wheel.name}"])
    user.cli("run", "--backend=venv")
    install = recommendation(load_run("reports")).install
    assert install.lock_file is None
    assert "`" not in recommendation(load_run("reports")).words
    for _ in range(2):
        user.cli(*shlex.split(install.command)[1:], "--backend=venv")
    assert in_a_shell(".venv-r/bin/python r.py && echo works", user.folder) == "works\n"


def test_a_conda_cell_is_never_offered_as_its_lock_alone():
    conda = {"_openmp_mutex": "4.5", "jax": "0.5.0"}
    run = run_of(result(conda_packages=conda))
    text = full_report(Summary(run))
    assert "conda-forge pass (jax 0.5.0)" in text
    assert "repromatrix build --venv .venv-bug --repro bug --only jax=0.5.0" in text
    assert "uv pip install" not in text
    assert "alone does not rebuild it" in recommendation(run).files["recommended/bug.txt"]


def test_a_checkout_is_named_with_its_commit_and_no_credentials(user, index):
    old = user.commit("upstream", {"up.py": ""})
    user.commit("upstream", {"up.py": "raise ValueError"})
    user.git("upstream", "remote", "add", "origin", "https://ada:hunter22@example.org/up.git")
    app = user.commit("work", {"app/main.py": "import up"})
    user.git("work", "remote", "add", "origin", str(user.folder / "private"))
    user.write("work/app/main.py", "import up  # edited")
    user.study(project="work/app", command=["python", "main.py"], source="up", requires=["lib"])
    index.add("lib", "1.0")
    user.cli("run", "--backend=venv", f"--source=up=upstream@{old}")

    run = load_run("reports")
    assert "hunter22" not in dump_run(run)
    assert [each.url for each in run.repros["r"].checkouts] == [None, "https://example.org/up.git"]
    assert merge_runs([run, run]).run.repros == run.repros
    for name in ("index.html", "compatibility.md", "recommended/r.txt"):
        text = (user.folder / "reports" / name).read_text()
        assert f"commit {old[:12]} of https://example.org/up.git." in text
        assert f"commit {app[:12]} (folder app), with edits that were not committed." in text
    assert study_commands(run) == [f"repromatrix run --source up=https://example.org/up.git@{old}"]


def test_a_folder_that_is_in_no_commit_is_given_none(user, index):
    user.commit(".", {"notes.txt": ""})
    user.write("app/main.py", "")
    user.study(project="app", command=["python", "main.py"])
    user.cli("run", "--backend=venv")
    (checkout,) = load_run("reports").repros["r"].checkouts
    assert (checkout.name, checkout.commit) == ("app", None)


def test_an_older_file_still_says_that_a_checkout_is_needed(tmp_path):
    rerun = ["repromatrix", "run", "--source", "up=PATH_OR_GIT_URL"]
    document = json.loads(dump_run(run_of(result(rerun=rerun))))
    (tmp_path / "results.json").write_text(json.dumps(document | {"repros": {"bug": {}}}))
    text = full_report(Summary(load_run(tmp_path)))
    assert "a checkout of up on PYTHONPATH" in text
    assert "Its commit was not recorded." in text
    assert "with your checkout in place of PATH_OR_GIT_URL" in text


def test_the_studys_command_runs_the_same_cells_again(user, index):
    index.add_history("lib", ["", ""])
    user.write("bug.py", "import lib")
    flags = ["--axis=lib=1.0,2.0", '--axis=env:MODE="a,b",unset', f"--python={PYTHON}"]
    first = user.json("run", "--backend=venv", "bug.py", *flags, "--", "--only", "x")
    (command,) = study_commands(load_run("reports"))
    second = user.json("run", "--backend=venv", *shlex.split(command)[2:])
    assert [x["cell"] for x in second["results"]] == [x["cell"] for x in first["results"]]
    assert [x["cached"] for x in second["results"]] == [True] * 4


@pytest.mark.parametrize(
    ("commands", "whole"),
    [
        (["--repro a --only jax=1", "--preflight --repro b --only jax=2"], ["--preflight"]),
        (["x.yaml --repro a", "y.yaml --repro b"], ["x.yaml --repro a", "y.yaml --repro b"]),
    ],
)
def test_each_merged_study_gets_one_command(commands, whole):
    run = run_of(*(result(rerun=f"repromatrix run {each}".split()) for each in commands))
    assert study_commands(run) == [f"repromatrix run {each}" for each in whole]
