"""What every command promises, whatever it does.

The commands come from `cli.COMMANDS`, and their flags from typer. A new command fails here until it
has a line in `SCENARIOS`, and a new flag until one of the tables below says how its effect shows.
"""

import json
import os
import re
import shutil
import signal
import sys
import time
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pytest
from jsonschema import validators

from repromatrix import cli
from repromatrix.executors import EXECUTORS
from repromatrix.search.port.search import Porting
from rigs.contract import (
    LONG_AGO,
    RESULTS,
    SCENARIOS,
    SECRET,
    SHELL_LINE,
    Bench,
    flags_of,
    parameters_of,
)
from rigs.forked import Forked
from rigs.needs import need_python, wait_until
from rigs.user_folder import CHECKOUT

OLDER = f"3.{sys.version_info[1] - 1}"
TOKENS = (f"--env=SEEN_TOKEN={SECRET}-in-a-variable", f"--token={SECRET}-in-an-argument")
RUN_NOTHING = [name for name, scenario in SCENARIOS.items() if scenario.packages]


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """Holds the results of one run, and a cache that is small enough to search for secrets."""
    return tmp_path_factory.mktemp("contract")


@pytest.fixture
def bench(user, index, tmp_path, monkeypatch, shared):
    bench = Bench(user, index, tmp_path, shared / "cache")
    monkeypatch.setenv("REPROMATRIX_CACHE", str(bench.cache))
    monkeypatch.setenv("REPROMATRIX_INDEX", bench.index_with_login)
    shutil.rmtree(bench.cache / "names", ignore_errors=True)  # the store of `explain --check`
    if not (saved := shared / "results").exists():
        bench.call("run", TOKENS[0], f"--out={saved}", arguments=TOKENS[1:])
        shutil.rmtree(".repromatrix")
        bench.record.write_text("")
    shutil.copytree(saved, Path(RESULTS).parent)
    return bench


def same_attempt(one, other):
    return one | {"prefix": ""} == other | {"prefix": ""}


def entry(table, command, flag):
    """Return what a table has under `COMMAND --flag`, or else under `--flag`."""
    return table.get(f"{command} {flag}", table.get(flag))


# Flags that are given together, in one call of each command that accepts them.


@dataclass(frozen=True)
class Effect:
    words: str
    """The flag as it is given, with any other flags that it needs."""
    shows: Callable
    """Takes the finished command, which has the `environments` that it used and the `bench`."""


def in_all(test):
    return lambda done: done.environments and all(map(test, done.environments))


def installs(package, version):
    return in_all(lambda seen: seen["packages"].get(package) == version)


def sets(variable, value):
    return in_all(lambda seen: seen["variables"].get(variable) == value)


def has_files(folder):
    return lambda _: any(path.is_file() for path in Path(folder).rglob("*"))


def says(pattern):
    return lambda done: re.search(pattern, done.output)


def built_only_with(version):
    return lambda done: set(done.bench.builds.read_text().split()) == {version}


def starts_with(package, version):
    return lambda done: done.runs[0]["packages"][package] == version


def newest_is(package, version):
    return lambda done: max(x["packages"][package] for x in done.environments) == version


WITH_A_PROGRAM = {
    "--with": Effect("--with=added", installs("added", "1.0")),
    "--requirements": Effect("-rneeds.txt", installs("listed", "1.0")),
    "--exclude": Effect("--exclude=heavy", installs("heavy", None)),
    "--override": Effect("--override=capped==2.0", installs("capped", "2.0")),
    "--build-constraint": Effect("--with=built --build-constraint=tool<2", built_only_with("1.0")),
    "--as-of": Effect("--with=dated --as-of=2020-01-10", newest_is("dated", "2.0")),
    "--out": Effect("--out=../elsewhere", has_files("../elsewhere")),
    "--project": Effect("--project=app", installs("needed", "1.0")),
    "--extra": Effect("--extra=more", installs("plugin", "1.0")),
    "--group": Effect("--group=tools", installs("plugin", "1.0")),
    "--python": Effect(f"--python={OLDER}", in_all(lambda seen: seen["python"] == OLDER)),
    "--axis": Effect("--axis=old=1.0", installs("old", "1.0")),
    "--env": Effect(TOKENS[0], sets("SEEN_TOKEN", TOKENS[0].rpartition("=")[2])),
    "--verbose": Effect("--verbose", lambda done: re.search(r"\s\|\s", done.stderr)),
    "--backend": Effect("--backend=venv", says(r"venv \(as asked\)")),
    "--venv": Effect("--venv=../kept", lambda _: any(Path("../kept").rglob("added/__init__.py"))),
    "--json": Effect("--json", lambda done: done.document),
    # These describe only where a port starts.
    "port --python": Effect(f"--python={OLDER}", lambda done: done.runs[0]["python"] == OLDER),
    "port --axis": Effect("--axis=old=1.0", starts_with("old", "1.0")),
    "port --as-of": Effect("--with=dated --as-of=2020-01-10", starts_with("dated", "2.0")),
    "floors --package": Effect(
        "--package=lib",
        lambda done: [x["package"] for x in done.document["floors"] if x["floor"]] == ["lib"],
    ),
    "bisect --package": Effect("--package=lib", lambda done: done.document["package"] == "lib"),
    "bisect --good": Effect("--good=2.0", lambda done: done.document["last_good"] == "2.0"),
    "bisect --bad": Effect("--bad=3.0", lambda done: done.document["first_bad"] == "3.0"),
    "blame --good": Effect(
        "--good=lib=2.0", lambda done: done.document["changed"]["lib"][0] == "2.0"
    ),
    "blame --bad": Effect(
        "--bad=lib=3.0", lambda done: [x["package"] for x in done.document["culprits"]] == ["lib"]
    ),
    "diverge --good": Effect("--good=lib=4.0", lambda done: "lib=4.0" in done.document["sides"][0]),
    "reduce --good": Effect("--good=lib=4.0", lambda done: "lib=4.0" in done.document["good"]),
    "reduce --bad": Effect("--bad=lib=3.0", lambda done: "lib==3.0" in done.document["requires"]),
    "diverge --bad": Effect("--bad=lib=3.0", lambda done: "lib=3.0" in done.document["sides"][1]),
    "shell -c": Effect(SHELL_LINE.replace(" ", "\t"), lambda done: done.runs),
    "explain --check": Effect("--check", lambda done: done.document["name"]["first"] == "1.0"),
    "doctor --from": Effect("--from=freeze.txt", says("no exact jax")),
    "init --from": Effect("--from=freeze.txt", lambda _: "needed==1.0" in all_text("new")),
    "init --package": Effect("--package=lib", lambda _: " lib: [" in all_text("new")),
    "init --script": Effect("--script=app/probe.py", lambda _: "app/probe.py" in all_text("new")),
    "init --github": Effect("--github", has_files(".github/workflows")),
}
WITH_A_STUDY = {
    "--only": Effect("--only=env:SEEN_ONLY=b", sets("SEEN_ONLY", "b")),
    "--quick": Effect("--quick", sets("SEEN_QUICK", "b")),
    "--repro": Effect("--repro=wanted", sets("SEEN_REPRO", "wanted")),
    "--try-unsupported": Effect("--try-unsupported", installs("old", "1.0")),
    "--source": Effect("--source=up=upstream", in_all(lambda seen: seen["has_source"])),
    "plan --source": Effect("--source=up=upstream", lambda done: done.environments),
    **{
        f"{command} --env": Effect("--env=SEEN_SETTING=typed", sets("SEEN_SETTING", "typed"))
        for command in RUN_NOTHING
    },
}


def all_text(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return "".join(path.read_text(errors="replace") for path in files)


def effects_in(table, command):
    return {
        flag: entry(table, command, flag)
        for flag in flags_of(command)
        if home(command, flag) is table
    }


def words_of(effects):
    return [word for effect in effects.values() for word in effect.words.split(" ")]


def call_with(bench, command, effects, call, **options):
    """Give a command the flags of all these effects, and check that each one shows."""
    words = words_of(effects)
    done = call(command, *words, **options)
    done.bench, done.environments = bench, bench.environments(command, done)
    if command == "plan" and not options.get("target"):
        # A plan shows few of its packages. But it is locked only if it asks for what was built.
        built = bench.call("build", *words, **options)
        is_locked = not call(command, *words, **options).document["download"]["unlocked_jobs"]
        done.environments = bench.environments("build", built) if is_locked else []
    assert [flag for flag, effect in effects.items() if not effect.shows(done)] == [], done.output
    return done


def schema_errors(command, document):
    """Validate against what `schema` prints, and refuse any key that it does not list."""
    schema = Forked(["schema", command]).finish().document
    for each in (schema, *schema.get("$defs", {}).values()):
        if "properties" in each:
            each["additionalProperties"] = False
    return [x.message for x in validators.validator_for(schema)(schema).iter_errors(document)]


def content_of(path):
    """Return a file's bytes, unpacked, since compressed ones hold any short word by chance."""
    if path.suffix != ".whl" or not zipfile.is_zipfile(path):
        return path.read_bytes()
    with zipfile.ZipFile(path) as wheel:
        return b"".join(map(wheel.read, wheel.namelist()))


def check_nothing_leaks(bench, command, done):
    written = [bench.user.folder / name for name in bench.changes()]
    for folder in (bench.cache, Path("../kept"), Path("../elsewhere")):
        written += (path for path in folder.rglob("*") if path.is_file())
    assert SECRET not in done.output
    assert [x for x in written if SECRET.encode() in os.fsencode(x) + content_of(x)] == []
    assert [x for x in bench.changes() if not x.startswith(SCENARIOS[command].writes)] == []


@pytest.mark.parametrize("command", cli.COMMANDS)
def test_flags_act_secrets_stay_in_the_checkout_is_kept_and_json_fits(bench, command):
    effects = effects_in(WITH_A_PROGRAM, command)
    if "--python" in effects:
        need_python(OLDER)
    done = call_with(bench, command, effects, bench.call, arguments=TOKENS[1:])
    check_nothing_leaks(bench, command, done)
    if command == "schema":
        validators.validator_for(done.document, default=None).check_schema(done.document)
    elif "--json" in effects:
        assert schema_errors(command, done.document) == []
        # The same again for people, with the default folders, and from the store.
        shutil.rmtree("new", ignore_errors=True)
        kept = {flag: x for flag, x in effects.items() if flag not in ("--venv", "--out")}
        words = bench.words(command, *words_of(kept), arguments=TOKENS[1:])
        done = Forked([word for word in words if word != "--json"]).finish()
        assert done.code == SCENARIOS[command].code, done.output
        assert done.stdout.strip() and not done.stdout.startswith("{")
        check_nothing_leaks(bench, command, done)


@pytest.mark.parametrize("command", [x for x in cli.COMMANDS if "--only" in flags_of(x)])
def test_the_flags_that_narrow_a_study_act(bench, command):
    effects = effects_in(WITH_A_STUDY, command)
    call_with(bench, command, effects, bench.briefly, target=["study.yaml"])


# Flags that need calls of their own. Each function takes the bench and the command.

ALONE = {}


def shows(*flags):
    def register(check):
        ALONE.update(dict.fromkeys(flags, check))
        return check

    return register


@shows("--force", "--refresh")
def stored_work_is_done_again(bench, command):
    def versions(*flags):
        shutil.rmtree("export", ignore_errors=True)
        done = bench.briefly(command, "--with=fresh", *flags)
        return {seen["packages"]["fresh"] for seen in bench.environments(command, done)}

    assert versions() == {"1.0"}
    bench.index.add("fresh", "2.0", LONG_AGO)
    if "--force" in flags_of(command):
        assert versions("--force") == {"1.0"}
        assert same_attempt(*bench.runs())
    assert versions("--refresh") == {"2.0"}


@shows("--pass-after", "--repeat", "--bound", "--expect")
def a_lasting_program_is_stopped_repeated_and_judged(bench, command):
    flags = ["--pass-after=ready", "--repeat=2", "--bound=loss=0..0.5"]
    if expects := "--expect" in flags_of(command):
        flags.append("--expect=OutOfBounds")
    if command != "run" and "--max-attempts" in flags_of(command):
        flags.append("--max-attempts=2")
    done = bench.briefly(command, *flags, arguments=["--stay", "--no-call"])
    first, second = done.runs[:2]
    assert (first["seed"], second) == ("0", first | {"seed": "1"})
    assert "nothing stopped it" not in done.output
    assert ('"reproduced"' if expects else "OutOfBounds") in done.stdout


@shows("--timeout")
def a_lasting_program_times_out(bench, command):
    done = bench.briefly(command, "--timeout=0.5s", arguments=["--stay", "--no-call"])
    assert '"timeout"' in done.stdout


@shows("--cuda")
def a_cuda_cell_is_asked_for(bench, command):
    done = bench.briefly(command, "--cuda=12", codes=(0, 1, 2))
    assert re.search(r'"cuda": "12"|cuda=12|no\s+NVIDIA\s+GPU', done.output + all_text("export"))


@shows("--in-env")
def the_environment_is_used_as_it_is(bench, command):
    bare = bench.bare_environment()
    flags = {
        "bisect": ["--source=up=.", "--good=HEAD~1"],
        "blame": ["--good=env:SEEN_A=1", "--bad=env:SEEN_A=2"],
        "diverge": ["--good=env:SEEN_A=1", "--bad=env:SEEN_A=2"],
        "reduce": ["--good=env:SEEN_A=1", "--bad=env:SEEN_A=2"],
        "shell": [SHELL_LINE],
    }.get(command, [])
    bench.user.commit(".", {"upstream/upstream.py": "changed = True"})
    done = Forked([command, "app/probe.py", f"--in-env={bare}", *flags]).finish()
    if command == "export":
        assert (done.code, "--in-env makes none" in done.stderr) == (2, True)
    elif command == "plan":
        assert f"{bare}, as it is" in done.stderr
    else:
        assert {seen["prefix"] for seen in bench.runs()} == {str(bare)}, done.output


@shows("--jobs", "--gpus", "--executor")
def the_executor_is_told(bench, command):
    """What it then does is tested in tests/executors/ and tests/cuda/."""

    class Told(Exception):
        pass

    def spy(settings, scratch, stop, say, parallel, wanted_gpus):
        raise Told(parallel, wanted_gpus)

    values = {"--jobs": 7, "--gpus": "5", "--executor": "slurm"}
    given = {flag: value for flag, value in values.items() if flag in flags_of(command)}
    words = bench.words(command, *(f"{flag}={value}" for flag, value in given.items()))
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Told) as told:
        patch.setitem(EXECUTORS, given.get("--executor", "local"), spy)
        patch.setattr(sys, "argv", ["repromatrix", *words])
        cli.build_app(command)(words, standalone_mode=False)
    assert told.value.args == (given.get("--jobs"), given.get("--gpus"))


@shows("run --shard", "run --fail-on", "--inject", "--without-logs")
def results_are_split_gated_and_published(bench, command):
    flags = ["--inject=README.md"]
    if command == "run":
        flags += ["--axis=lib=2.0,3.0", "--shard=2/2", "--fail-on=fail"]
        (seen,) = bench.call(command, *flags, codes=(1,)).runs
        assert seen["packages"]["lib"] == "3.0"
    else:
        assert "metric: loss" in Path(RESULTS).read_text()
        assert "metric: loss" not in bench.call(command, *flags, "--without-logs=probe").stdout
    assert "| " in Path("README.md").read_text()


@shows("run --baseline", "--ignore-test")
def a_lost_test_is_a_regression_unless_it_is_ignored(bench, command):
    old = json.loads(Path(RESULTS).read_text())
    old["results"][0]["tests"] = {"deleted": "passed"}
    Path("../old.json").write_text(json.dumps(old))
    flags, target = ["--baseline=../old.json"], None
    if command == "diff":
        flags, target = [], ["../old.json", RESULTS]
    bench.call(command, *flags, target=target, codes=(1,))
    bench.call(command, *flags, "--ignore-test=del*", target=target)


def break_lib_since_the_baseline(bench):
    bench.call("run", "--out=../baseline")
    bench.index.add("lib", "5.0", "2018-05-01")
    bench.call("run", "--refresh")
    bench.record.write_text("")
    return ["--baseline=../baseline", "--blame"]


@shows("run --blame")
def a_regression_gets_its_culprit(bench, command):
    run = bench.call(command, *break_lib_since_the_baseline(bench), codes=(1,)).document
    assert [each["package"] for cause in run["blamed"] for each in cause["culprits"]] == ["lib"]
    # These two documents have parts that only a regression fills.
    diff = bench.call("diff", target=["../baseline", "reports"], codes=(1,)).document
    assert diff["regressions"][0]["packages"]
    assert schema_errors("run", run) + schema_errors("diff", diff) == []


@shows("plan --format", "plan --shards")
def a_plan_is_a_job_matrix(bench, command):
    done = bench.call(command, "--axis=lib=2.0,3.0,4.0", "--format=github", "--shards=2")
    assert [each["shard"] for each in done.document["include"]] == ["1/2", "2/2"]


@shows("render --backend")
def a_definition_is_rendered(bench, command):
    (job,) = bench.call(command, "--backend=apptainer").document["jobs"]
    assert (Path(job["definition"]).is_file(), job["dockerfile"]) == (True, None)


@shows("bisect --all", "bisect --pre")
def every_release_is_tried(bench, command):
    bench.index.add("lib", "4.0rc1", "2018-03-15", code="f = int")
    runs = bench.call(command, "--good=3.0", "--bad=4.0", "--all", "--pre", codes=(0, 1)).runs
    assert {seen["packages"]["lib"] for seen in runs} == {"3.0", "4.0rc1", "4.0"}


@shows("bisect --metric")
def a_number_is_bisected(bench, command):
    metric = bench.call(command, "--metric=loss", arguments=["--no-call"]).document["metric"]
    assert (metric["good"], metric["bad"]) == (2, 3)


@shows("floors --max-releases")
def only_so_many_releases_are_run(bench, command):
    for version in ("2.1", "2.2"):
        bench.index.add("lib", version, "2018-02-15")
    done = bench.call(command, "--max-releases=1", arguments=["--no-call"], codes=(0,))
    assert len({seen["packages"]["lib"] for seen in done.runs} & {"2.1", "2.2", "3.0"}) <= 1


@shows("revive --newest")
def it_goes_on_to_newer_releases(bench, command):
    declared = Path("app/pyproject.toml")
    declared.write_text(declared.read_text().replace("lib>=2.0", "lib==2.0"))
    done = bench.call(command, "--newest")
    assert [done.runs[0]["packages"]["lib"], done.document["packages"]["lib"]] == ["2.0", "4.0"]


@shows("revive --network")
def the_study_may_download(bench, command):
    """tests/backends/test_docker.py shows what the key does."""
    bench.call(command, "--network")
    assert "network: true" in Path("app/matrix.yaml").read_text()


@shows("port --to", "port --write")
def the_checkout_is_moved_to_that_release(bench, command):
    bench.user.commit(".", {"app/requirements.txt": "lib==2.0\n"})
    done = bench.call(command, "--to=lib=3.0", "--write", arguments=["--no-call"], codes=(0, 1))
    assert done.document["packages"]["lib"] == "3.0"
    assert Path("app/requirements.txt").read_text() == "lib==3.0\n"


@shows("port --network")
def the_program_may_download(bench, command):
    """tests/backends/test_docker.py shows what the key does."""
    jobs = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Porting, "run", lambda porting, _: jobs.append(porting.evidence.given))
        words = bench.words(command, "--network")
        patch.setattr(sys, "argv", ["repromatrix", *words])
        cli.build_app(command)(words, standalone_mode=False)
    assert [job.program().network for job in jobs] == [True]


@shows("init --command")
def a_project_is_tested_with_that_command(bench, command):
    assert Forked([command, "app", "--command=make check"]).finish().code == 0
    assert 'command: "make check"' in Path("app/matrix.yaml").read_text()


@shows("explain --study")
def a_studys_diagnoses_are_used(bench, command):
    own = {"id": "our-own", "type": "KeyError", "cause": "c", "remedy": "r"}
    bench.user.study("", top={"diagnoses": [own]})
    bench.user.write("error.log", "KeyError: 'x'")
    assert "our-own" in bench.call(command, "--study=matrix.yaml").stdout


@shows("doctor --python")
def an_environment_is_checked(bench, command):
    bare = bench.bare_environment()
    assert f"{bare} has no jax" in bench.call(command, f"--python={bare}").stdout


@shows("gc --budget", "gc --all", "gc --dry-run")
def environments_are_removed(bench, command):
    def removed(*flags):
        return bench.call(command, *flags).document["removed"]

    os.environ["REPROMATRIX_CACHE"] = str(bench.outside / "cache")  # the fixture restores it
    bench.call("build")
    assert removed() == []
    assert removed("--budget=1K", "--dry-run")
    assert removed("--all")
    assert removed("--all") == []


# Flags that are shown in other ways.

ELSEWHERE = {
    "--skip-gpu-check": "test_an_unfit_host_is_not_run_unless_the_flag_insists",
    "run --preflight": "test_a_mismatched_plugin_trips_the_gate",
    "bisect --flaky": "test_it_finds_where_the_rate_rose_and_a_repeat_runs_nothing",
    "bisect --commit": "test_the_metadata_leads_to_the_commit_and_its_changelog",
    "diverge --nan": "test_it_names_the_line_that_makes_it",
    "bisect --reduce": "test_bisect_goes_on_to_the_text_of_one_issue",
    "--max-attempts": "test_a_search_keeps_to_its_budgets",
    "--budget": "test_a_search_keeps_to_its_budgets",
}
"""These need a GPU or scores of attempts, or have a test of their own below."""

IDLE = {
    **{
        f"{command} {flag}": "it runs nothing"
        for command in RUN_NOTHING
        for flag in ("--timeout", "--pass-after", "--repeat", "--bound", "--expect")
    },
    "render --source": "a checkout is no part of an environment",
    "build --source": "a checkout is no part of an environment",
    "shell --bound": "it judges nothing",
}
"""Accepted so that the command line of `run` serves here too. A bad value is still refused."""

TABLES = (WITH_A_PROGRAM, WITH_A_STUDY, ALONE, ELSEWHERE, IDLE)


def home(command, flag):
    """Return the table that says how a command's flag shows."""
    return next((x for key in (f"{command} {flag}", flag) for x in TABLES if key in x), None)


def test_every_command_and_flag_is_accounted_for_and_nothing_else():
    assert set(SCENARIOS) == set(cli.COMMANDS)
    accepted = [(command, flag) for command in cli.COMMANDS for flag in flags_of(command)]
    assert [each for each in accepted if not home(*each)] == []
    keys = {key for command, flag in accepted for key in (flag, f"{command} {flag}")}
    assert [key for table in (*TABLES, BAD_VALUES) for key in table if key not in keys] == []
    tests = "".join(file.read_text() for file in CHECKOUT.glob("tests/**/test_*.py"))
    assert [name for name in ELSEWHERE.values() if f"def {name}(" not in tests] == []


def checks_alone():
    for command in cli.COMMANDS:
        flags = [flag for flag in flags_of(command) if home(command, flag) is ALONE]
        for check in dict.fromkeys(entry(ALONE, command, flag) for flag in flags):
            shown = (flag for flag in flags if entry(ALONE, command, flag) is check)
            yield pytest.param(command, check, id="".join([command, *shown]))


@pytest.mark.parametrize(("command", "check"), list(checks_alone()))
def test_a_flag_acts(bench, command, check):
    check(bench, command)


# Budgets and Ctrl-C.

SEARCHES = [command for command in cli.COMMANDS if "--max-attempts" in flags_of(command)]


def test_every_search_has_both_budgets():
    assert set(SEARCHES) >= {"revive", "bisect", "blame", "floors", "run", "explain"}
    budgets = {command: flags_of(command).get("--budget") for command in cli.COMMANDS}
    timed = [command for command, flag in budgets.items() if flag and flag.metavar != "SIZE"]
    assert timed == SEARCHES


def search_flags(bench, command):
    """Return the flags with which a command searches, one attempt at a time."""
    flags = ["--jobs=1"] if "--jobs" in flags_of(command) else []
    if command == "run":
        flags += break_lib_since_the_baseline(bench)
    if command in ("revive", "port"):
        flags += ["--as-of=2018-03-15"]
    return flags


def check_cut_short(command, done, cause):
    assert schema_errors(command, done.document) == []
    if command != "run":
        assert done.document["stopped_by"] == cause
        assert [line for line in done.stderr.splitlines() if len(line) > 80] == []
    elif cause == "interrupt":
        assert done.document["interrupted"]


@pytest.mark.parametrize("command", SEARCHES)
def test_a_search_keeps_to_its_budgets(bench, command):
    flags = search_flags(bench, command)
    done = bench.call(command, *flags, "--max-attempts=1", codes=(0, 1))
    (first,) = done.runs
    assert "--max-attempts" in done.output
    check_cut_short(command, done, "budget")

    # On a busy machine, a short time may pass before the program starts.
    for seconds in (1.5, 6, 24):
        with bench.holding():
            start = time.monotonic()
            done = bench.call(command, *flags, f"--budget={seconds}s", codes=(0, 1))
        assert seconds < time.monotonic() - start < seconds + 15
        if done.runs:
            break
    assert len(done.runs) == 1
    assert "--budget" in done.output
    check_cut_short(command, done, "budget")

    (second,) = bench.call(command, *flags, "--max-attempts=1", codes=(0, 1)).runs
    assert not same_attempt(first, second), "a rerun went no further"


def interrupt_the_second_attempt(bench, command, flags):
    with bench.holding():
        running = bench.start(command, *flags)
        wait_until(lambda: len(bench.runs()) > 1 or not running.process.is_alive())
        if running.process.is_alive():
            os.kill(running.process.pid, signal.SIGINT)
        done = running.finish(30)
    assert (done.code, len(bench.runs())) == (130, 2), done.output
    return done


@pytest.mark.parametrize("command", SEARCHES)
def test_ctrl_c_gets_a_searchs_answer_and_a_rerun_resumes(bench, command):
    flags = search_flags(bench, command)
    check_cut_short(command, interrupt_the_second_attempt(bench, command, flags), "interrupt")
    finished, cut = bench.runs()
    (resumed,) = bench.call(command, *flags, "--max-attempts=1", codes=(0, 1)).runs
    assert not same_attempt(resumed, finished), "a finished attempt was repeated"
    assert same_attempt(resumed, cut)


@pytest.mark.parametrize(
    "command", [x for x in cli.COMMANDS if "--force" in flags_of(x) and x not in SEARCHES] + ["run"]
)
def test_ctrl_c_loses_no_finished_attempt(bench, command):
    done = interrupt_the_second_attempt(bench, command, ["--repeat=2"])
    if command == "run":
        check_cut_short(command, done, "interrupt")
    assert [seen["seed"] for seen in bench.call(command, "--repeat=2").runs] == ["1"]


# Bad input.

NONSENSE = "no/such ?"
BAD_VALUES = {
    "--out": "needs.txt/below",
    "--venv": "needs.txt/below",
    "--jobs": "0",
    "--repeat": "0",
    "--max-attempts": "0",
    "--max-releases": "0",
    "--pass-after": "0s",
    "--expect": "SIGNONE",
    "--ignore-test": None,
    "shell -c": None,
}
"""A bad value for each flag that would take `NONSENSE`, or None if any text will do."""


@pytest.mark.parametrize("command", cli.COMMANDS)
def test_bad_input_exits_2_and_is_named(bench, command):
    cases = []
    for flag, option in flags_of(command).items():
        value = BAD_VALUES.get(f"{command} {flag}", BAD_VALUES.get(flag, NONSENSE))
        if value and not option.is_flag:
            cases.append((bench.words(command, f"{flag}={value}"), (*option.opts, value)))
    if any(each.param_type_name == "argument" for each in parameters_of(command)):
        for name in SCENARIOS[command].bad_targets:
            words = bench.words(command, target=[name, *SCENARIOS[command].target[1:]])
            cases.append((words, (name,)))
    wrong = []
    for words, names in cases:
        done = Forked(words).finish()
        if done.code != 2 or done.stdout or not any(name in done.stderr for name in names):
            wrong.append(f"{' '.join(words)}: exit {done.code}: {done.stderr[-200:]}")
    assert wrong == [], "\n".join(wrong)
