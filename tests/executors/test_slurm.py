import json
import os
import shutil
import signal
import subprocess
import sys
import time
import uuid
from contextlib import closing

import pytest

import repromatrix
from repromatrix.errors import HostError
from repromatrix.executors import slurm_queue
from rigs.engine import connect, private_daemon
from rigs.needs import processes_with, wait_until
from rigs.nvidia import compile_c
from rigs.slurm import NODES, two_nodes
from rigs.user_folder import CHECKOUT, outcomes

pytestmark = pytest.mark.xdist_group("slurm")

PAUSE = 0.5
"""The least time between two calls of squeue, in place of the 5 s that a shared controller gets."""
MAIN = f"""
from repromatrix.cli import main
from repromatrix.executors import slurm_queue
slurm_queue._LEAST_PAUSE = {PAUSE}
main()
"""


def start_run(*words):
    argv = [sys.executable, "-P", "-c", MAIN, "run", "--executor=slurm", "--json", *words]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
    return subprocess.Popen(argv, text=True, **pipes)


@pytest.fixture(scope="module")
def running_cluster():
    with two_nodes() as started:
        yield started


@pytest.fixture
def cluster(running_cluster, user, index, monkeypatch):
    monkeypatch.setenv("SLURM_CONF", running_cluster.env["SLURM_CONF"])
    monkeypatch.setattr(slurm_queue, "_LEAST_PAUSE", PAUSE)
    running_cluster.wait_until_idle()
    return running_cluster


@pytest.fixture
def waits_for_go(user, cluster):
    """One job, which notes each start with its node and then waits for the file `go`."""
    user.write("signals/starts", "")
    code = """
        import os, time
        print(os.environ["SLURMD_NODENAME"], file=open("s/starts", "a"), flush=True)
        while not os.path.exists("s/go"):
            time.sleep(0.1)
        """
    user.study(code, mounts=["signals:s:rw"], args=[f"{user.folder}/mark"])
    process = start_run()

    def starts():
        return (user.folder / "signals/starts").read_text().split()

    wait_until(starts)
    yield process, starts
    user.write("signals/go", "")
    process.terminate()
    process.communicate()


def outcome_of(process):
    out, err = process.communicate(timeout=120)
    return json.loads(out)["results"][0]["outcome"], err


def test_a_node_gets_a_file_from_above_when_it_asks(user, cluster):
    user.write("../far/word", "ok")
    user.study("assert open('../far/word').read() == 'ok'")
    assert user.one(executor="slurm").outcome == "pass"
    user.write("../far/word", "no")
    assert user.one(executor="slurm").error.type == "AssertionError"


def test_it_gives_a_local_runs_outcomes_and_uses_both_nodes(user, index, cluster):
    index.add_history("lib", ["", "raise KeyError('k')", "import ctypes; ctypes.string_at(0)", ""])
    code = (
        "import os, time; print('on', os.environ.get('SLURMD_NODENAME')); time.sleep(1); import lib"
    )
    settings = {"slurm_partition": "p", "slurm_options": "--comment=ours", "slurm_setup": "true"}
    user.study(code, {"lib": "*"}, {"settings": settings}, expect={"type": "KeyError"})
    remote = repromatrix.run(executor="slurm")
    assert {remote.text(result, "log").split()[1] for result in remote.results} == set(NODES)
    assert all(result.cached for result in user.run())
    local = outcomes(user.run(force=True), "lib")
    assert outcomes(remote.results, "lib") == local
    assert list(local.values()) == ["pass", "reproduced", "fail", "pass"]


def test_a_run_whose_terminal_was_lost_picks_its_job_up(user, waits_for_go):
    process, starts = waits_for_go
    process.send_signal(signal.SIGHUP)
    process.wait()
    again = start_run()
    next(again.stderr)
    user.write("signals/go", "")
    assert outcome_of(again)[0] == "pass"
    assert len(starts()) == 1


def test_a_job_that_is_always_cancelled_is_retried_and_then_an_error(cluster, waits_for_go):
    process, starts = waits_for_go
    for count in (1, 2, 3):
        wait_until(lambda count=count: len(starts()) == count)
        cluster.ask("scancel", "--partition=p")
    outcome, said = outcome_of(process)
    assert (outcome, process.returncode, said.count("trying again")) == ("error", 3, 2)


def test_a_job_on_a_killed_node_is_run_on_the_other(user, cluster, waits_for_go):
    process, starts = waits_for_go
    (victim,) = starts()
    cluster.daemons[victim].kill()
    cluster.daemons[victim].wait()
    try:
        # The controller would do this itself, after minutes of silence.
        cluster.ask("scontrol", "update", f"NodeName={victim}", "State=DOWN", "Reason=silent")
        wait_until(lambda: len(starts()) == 2)
        user.write("signals/go", "")
        assert outcome_of(process)[0] == "pass"
        assert set(starts()) == set(NODES)
    finally:
        cluster.start_node(victim)
        cluster.ask("scontrol", "update", f"NodeName={victim}", "State=RESUME")


def test_ctrl_c_cancels_our_jobs_and_only_ours(user, cluster, waits_for_go):
    process, _ = waits_for_go
    words = ["sbatch", "--parsable", "--output=/dev/null", "--wrap=sleep 600"]
    theirs = subprocess.check_output(words, text=True).strip()
    process.send_signal(signal.SIGINT)
    process.wait(60)
    assert process.returncode == 130
    wait_until(lambda: cluster.ask("squeue", "-h", "-o%i") == [theirs])
    cluster.ask("scancel", theirs)
    wait_until(lambda: not processes_with(f"{user.folder}/mark"))


def test_a_partition_with_no_gpu_leaves_cuda_cells_not_run_and_a_bad_one_is_named(user, cluster):
    user.study("", {"cuda": "12"})
    assert user.one(executor="slurm").outcome == "not-run"
    user.study("", top={"settings": {"slurm_partition": "absent"}})
    with pytest.raises(HostError, match=r"invalid partition.*check slurm_partition"):
        user.run(executor="slurm")


def test_a_job_over_its_partitions_time_is_cancelled_and_runs_once_that_is_mended(
    user, cluster, monkeypatch
):
    user.study("", top={"settings": {"slurm_partition": "short"}}, timeout="1h")
    result = user.one(executor="slurm")
    assert result.outcome == "error"
    assert "short (PartitionTimeLimit)" in result.reason and "lower slurm_time" in result.reason
    assert not cluster.ask("squeue", "-h", "--states=PENDING")
    monkeypatch.setenv("REPROMATRIX_SLURM_TIME", "10m")
    assert user.one(executor="slurm").outcome == "pass"


def test_a_first_job_that_could_never_start_ends_the_command(user, cluster):
    user.study("", top={"settings": {"slurm_partition": "wide"}})
    with pytest.raises(HostError, match=r"PartitionNodeLimit.*jobs of one node"):
        user.run(executor="slurm")
    assert not cluster.ask("squeue", "-h", "--states=PENDING")


def test_a_job_that_may_yet_start_says_why_it_waits(user, cluster):
    user.study("", top={"settings": {"slurm_partition": "paused"}})
    process = start_run()
    assert any("pending on the partition paused (PartitionDown)" in x for x in process.stderr)
    cluster.ask("scontrol", "update", "PartitionName=paused", "State=UP")
    assert outcome_of(process)[0] == "pass"


@pytest.mark.docker
@pytest.mark.heavy
def test_an_image_built_here_runs_on_nodes_with_engines_of_their_own(user, index, cluster, engine):
    index.add_history("lib", ["", "raise KeyError('k')"])
    with private_daemon(stand_ins=False) as (host, _, _):
        settings = {"slurm_setup": f"export DOCKER_HOST={host}"}
        code = "import os; print(os.environ['SLURMD_NODENAME']); import lib"
        user.study(code, {"lib": "*"}, {"settings": settings}, expect={"type": "KeyError"})
        run = repromatrix.run(executor="slurm", backend="docker")
        assert outcomes(run.results, "lib") == {"1.0": "pass", "2.0": "reproduced"}
        assert all(run.text(result, "log").split()[0] in NODES for result in run.results)
        with closing(connect(host)) as nodes_engine:
            assert len(nodes_engine.images.list("repromatrix")) == 2
            assert not nodes_engine.containers.list(all=True)


@pytest.mark.docker
@pytest.mark.heavy
def test_a_search_mounts_its_wheels_on_the_nodes(user, index, cluster, engine):
    index.add_history("lib", ["", "raise KeyError('k')"])
    with private_daemon(stand_ins=False) as (host, _, _):
        settings = {"slurm_setup": f"export DOCKER_HOST={host}"}
        user.study("import lib", {"lib": "*"}, {"settings": settings})
        answer = repromatrix.bisect(executor="slurm", backend="docker", good="1.0", bad="2.0")
        assert (answer.last_good, answer.first_bad) == ("1.0", "2.0")
        with closing(connect(host)) as nodes_engine:
            assert len(nodes_engine.images.list("repromatrix")) == 1


@pytest.mark.docker
def test_cancelling_a_job_ends_its_container(user, cluster, engine):
    marker = uuid.uuid4().hex
    user.study(command=["sh", "-c", f"sleep 600; : {marker}"])
    with start_run("--backend=docker") as process:
        wait_until(lambda: processes_with(marker), 180)
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)
    wait_until(lambda: not processes_with(marker), 30)
    assert process.returncode == 130


def test_a_node_passes_on_the_driver_that_its_set_up_finds(user, cluster, stand_in_nvml):
    compile_c("int where = 7;", user.folder / "node/libcuda.so.1", "-shared")
    setup = f"""
        export LD_LIBRARY_PATH={stand_in_nvml.parent}:{user.folder}/node STAND_IN_DRIVER=570.1
        export STAND_IN_GPUS="0 -1 8 0 GPU-0a A100"$'\\n'"0 0 0 0 MIG-00a A100 MIG 1g.5gb"
        """
    code = "from ctypes import *; print(c_int.in_dll(CDLL('libcuda.so.1'), 'where'))"
    user.study(code, {"cuda": "12"}, {"settings": {"slurm_setup": setup}})
    run = repromatrix.run(executor="slurm")
    (result,) = run.results
    assert (result.hardware.gpu, run.text(result, "log")) == ("A100 MIG 1g.5gb", "c_int(7)\n")
    assert result.outcome != "pass"


def test_an_existing_environment_runs_on_a_node(user, cluster):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "env"], check=True)
    user.study("import os; raise KeyError(os.environ['SLURMD_NODENAME'])")
    assert user.one(executor="slurm", in_env="env").error.message.strip("'") in NODES


def without_python(folder):
    """Return a `slurm_setup` after which the job finds nothing where this Python is installed."""
    hidden = " ".join(f"mount -t tmpfs none {x};" for x in {sys.prefix, sys.base_prefix})
    again = f"""unshare --mount --net bash -c '{hidden} exec bash "$@"' - "$0" "$@" """
    return f"""
        [ "$INSIDE" ] || INSIDE=1 exec {again}
        [ -e {sys.executable} ] || touch {folder}/no-python
        """


def test_apptainer_needs_neither_our_python_nor_a_network_on_the_nodes(
    user, index, cluster, apptainer
):
    index.add_history("lib", ["", "raise KeyError('k')"])
    code = "import os; print(os.environ['SLURMD_NODENAME']); import lib"
    settings = {"slurm_setup": without_python(user.folder)}
    user.study(code, {"lib": "*"}, {"settings": settings}, expect={"type": "KeyError"})
    run = repromatrix.run(executor="slurm")
    assert outcomes(run.results, "lib") == {"1.0": "pass", "2.0": "reproduced"}
    assert {(x.backend, run.text(x, "log").split()[0] in NODES) for x in run.results} == {
        ("apptainer", True)
    }
    assert (user.folder / "no-python").exists() and run.results[0].hardware.cores
    with pytest.raises(HostError, match="--backend apptainer"):
        user.run(executor="slurm", backend="venv")


def test_revive_runs_its_attempts_on_the_nodes(user, index, cluster, apptainer):
    index.add("lib", "1")
    user.write("repo/requirements.txt", "lib")
    user.write("repo/main.py", "import lib, os; os.environ['SLURMD_NODENAME']")
    assert repromatrix.revive("repo", command=["python", "main.py"], executor="slurm").revived


def test_reduce_tries_its_candidates_on_the_nodes(user, index, cluster, apptainer):
    breaks = "import os\ndef f():\n    raise KeyError(os.environ['SLURMD_NODENAME'] > '')"
    index.add_history("lib", ["def f(): pass", breaks])
    user.write("r.py", "import lib\nprint(1)\nlib.f()")
    answer = repromatrix.reduce("r.py", good="lib=1.0", bad="lib=2.0", executor="slurm")
    assert (answer.reduced, answer.failure) == (True, "KeyError: True"), answer.summary
    assert answer.script.endswith("lib.f()\n") and "print" not in answer.script


@pytest.fixture
def site(user, tmp_path, cluster, monkeypatch):
    """Log each call of Slurm's commands, and add what would need accounting.

    `squeue` asks as an ordinary user, who sees less. The partition `short` is for GPU jobs only.
    """
    folder = tmp_path / "site"
    rules = {
        "squeue": 'as="setpriv --reuid=nobody --clear-groups"',
        "sbatch": f"""
            refuse() {{ echo "sbatch: error: $1" >&2; exit 1; }}
            [ -e {folder}/full ] && rm {folder}/full && refuse QOSMaxSubmitJobPerUserLimit
            for x; do [[ $x = --partition=* ]] && partition=${{x#*=}}; done
            [[ $partition = short && $* != *--gres=* ]] && refuse QOSMinGRES
            """,
    }
    for name, rule in rules.items():
        lines = ["#!/bin/bash", f'echo "{name} $*" >>{folder}/calls', rule]
        user.write(folder / name, "\n".join([*lines, f'exec $as {shutil.which(name)} "$@"'])).chmod(
            0o755
        )
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    return folder


def test_a_job_on_a_hidden_partition_is_followed_gently_to_its_end(user, site, monkeypatch):
    monkeypatch.setenv("SQUEUE_PARTITION", "p")
    user.write(site / "full", "")
    user.study("import time; time.sleep(2)", top={"settings": {"slurm_partition": "unlisted"}})
    started = time.monotonic()
    outcome, said = outcome_of(start_run())
    assert outcome == "pass" and "trying again" not in said
    calls = (site / "calls").read_text()
    assert 2 <= calls.count("squeue ") <= (time.monotonic() - started) / PAUSE
    assert calls.count("sbatch ") == 3 and "--signal" not in calls


def test_cpu_cells_have_a_partition_of_their_own_and_show_its_hardware(
    user, site, stand_in_nvml, monkeypatch
):
    # With this module, a node's Python reports its partition as its kind of processor.
    code = "import os, platform; platform.machine = lambda: os.environ['SLURM_JOB_PARTITION']"
    module = user.write(site / "sitecustomize.py", code)
    setup = f"""
        export PYTHONPATH={module.parent} LD_LIBRARY_PATH={stand_in_nvml.parent}
        [ $SLURM_JOB_PARTITION = p ] || export STAND_IN_DRIVER=570.1 STAND_IN_GPUS="0 -1 8 0 G A100"
        """
    settings = {"slurm_partition": "short", "slurm_time": "5m", "slurm_setup": setup}
    user.study("", {"cuda": "cpu"}, {"settings": settings})
    with pytest.raises(HostError, match=r"QOSMinGRES.*set slurm_cpu_partition"):
        user.run(executor="slurm")
    user.study("", {"cuda": ["cpu", "12"]}, {"settings": settings | {"slurm_cpu_partition": "p"}})
    cpu, cuda = user.run(executor="slurm")
    assert (cpu.outcome, cpu.hardware.platform, cpu.hardware.gpu) == ("pass", "Linux p", None)
    assert (cuda.hardware.platform, cuda.hardware.gpu) == ("Linux short", "A100")


def test_a_job_asks_for_its_repros_memory_and_we_see_it_run_out(user, cluster):
    setup = f"echo $SLURM_MEM_PER_NODE >{user.folder}/granted"
    top = {"settings": {"slurm_setup": setup, "slurm_options": "--mem=50M"}}
    user.study("import time; x = b'x' * 200_000_000; time.sleep(30)", top=top, memory="100M")
    assert user.one(executor="slurm").error.type == "OutOfMemory"
    assert (user.folder / "granted").read_text() == "1124\n"


@pytest.mark.heavy
def test_jax_gives_its_known_outcomes_in_apptainer_images(
    user, running_cluster, apptainer, monkeypatch
):
    monkeypatch.setenv("SLURM_CONF", running_cluster.env["SLURM_CONF"])
    shutil.copy(CHECKOUT / "repros/flightning-jvp/repro.py", user.folder)
    matrix = {"python": "3.11", "jax": ["0.4.33", "0.4.34"]}
    expect = {"type": "TypeError", "message": "Custom JVP rule"}
    settings = {"slurm_partition": "unlisted", "slurm_setup": without_python(user.folder)}
    user.study(None, matrix, {"settings": settings}, script="repro.py", expect=expect)
    results = user.run(executor="slurm", backend="apptainer")
    assert outcomes(results, "jax") == {"0.4.33": "pass", "0.4.34": "reproduced"}, results
