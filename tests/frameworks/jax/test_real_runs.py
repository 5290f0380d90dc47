"""Real jax, on the CPU."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import repromatrix
from rigs.user_folder import CHECKOUT, outcomes

pytestmark = pytest.mark.registry
EXPECT = {"type": "TypeError", "message": "Custom JVP rule"}


@pytest.fixture
def jvp(user):
    shutil.copy(CHECKOUT / "repros/flightning-jvp/repro.py", user.folder)
    user.study(
        None, {"python": "3.11", "jax": ["0.4.33", "0.4.34"]}, script="repro.py", expect=EXPECT
    )


def shell(line, cwd):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "UV_CACHE_DIR": f"{os.environ['REPROMATRIX_CACHE']}/uv"}
    return subprocess.run(line, shell=True, cwd=cwd, env=env, capture_output=True, text=True)


@pytest.mark.docker
def test_it_renders_builds_and_runs_on_the_real_engine(user, jvp, engine):
    done = user.cli("run", "--json", "--verbose")
    assert "backend: docker (an engine answers" in done.stderr
    run = repromatrix.load_run(user.folder / "reports")
    assert outcomes(run.results, "jax") == {"0.4.33": "pass", "0.4.34": "reproduced"}
    assert run.results[0].base_digest.startswith("sha256:")
    assert "--require-hashes" in run.text(run.results[0], "dockerfile")

    def images():
        """This study's images alone, since other tests build on the same engine."""
        return {engine.images.get(job["environment"]).id for job in user.json("build")["jobs"]}

    before = images()
    with (user.folder / "repro.py").open("a") as file:
        file.write("open(__file__, 'a')\n")
    edited = user.one(backend="docker", only="jax=0.4.33")
    assert "Read-only file system" in edited.reason
    assert "Step " not in user.cli("build", "--verbose").stderr
    assert (images(), len(before)) == (before, 2)


@pytest.mark.docker
@pytest.mark.parametrize("package", ["six", pytest.param("jax", marks=pytest.mark.heavy)])
def test_an_export_builds_and_fails_with_docker_alone(user, jvp, engine, package):
    versions = {"jax": "0.4.34", "six": "1.16.0"}
    if package == "six":
        code = "import six; raise TypeError('Custom JVP rule')"
        user.study(code, {"python": "3.11", "six": versions["six"]}, expect=EXPECT)
    user.cli("export", f"--only={package}={versions[package]}", "--out=bug")
    flags = "--network host --tag exported"
    if bundle := os.environ.get("SSL_CERT_FILE"):
        shutil.copy(bundle, "bug/ca-bundle.crt")
        flags += " --build-arg SSL_CERT_FILE=/build/ca-bundle.crt"
    build = shell(f"docker build {flags} . && docker run --rm --network none exported", "bug")
    assert (build.returncode, "TypeError: Custom JVP rule" in build.stderr) == (1, True), (
        build.stderr
    )
    engine.images.remove("exported")


@pytest.mark.heavy
def test_the_advice_and_an_export_work_without_repromatrix(user, jvp):
    done = user.cli("run", "--backend=venv")
    command = next(line for line in done.stdout.splitlines() if "uv venv" in line)
    advised = shell(
        f"{command[command.index('uv venv') :]} && .venv/bin/python ../repro.py", "reports"
    )
    assert (advised.returncode, advised.stdout[:8]) == (0, "gradient"), advised.stderr

    user.cli("export", "--backend=venv", "--only=jax=0.4.34", "--out=bug")
    assert "**reproduced**" in (user.folder / "bug/README.md").read_text()
    exported = shell("./run.sh", "bug")
    assert (exported.returncode, "TypeError: Custom JVP rule" in exported.stderr) == (1, True)

    findings = user.json("doctor", "--python=bug/.venv")["findings"]
    assert findings[-1]["finding"] == "it computes on the CPU; this host shows no GPU"


def test_a_jaxlib_from_conda_forge_runs(user, jvp):
    result = user.one(python="3.10", axis="jax=0.4.3")
    assert (result.outcome, result.conda_packages["jaxlib"]) == ("pass", "0.4.3")
    assert "numpy" not in result.conda_packages


def test_a_jax_that_nothing_pinned_still_gets_its_jaxlib(user, jvp):
    user.study("import jax", {"python": "3.11"}, {"as_of": "2023-11-10"}, requires=["jax"])
    result = user.one()
    assert (result.outcome, result.packages["jaxlib"]) == ("pass", "0.4.20")


def test_devices_are_simulated_on_the_cpu(user):
    user.study(
        "import jax; assert jax.device_count() == 3", {"python": "3.11", "jax": "0.4.34"}, devices=3
    )
    assert user.one().outcome == "pass"


@pytest.mark.parametrize(
    ("python", "jax"), [pytest.param("3.10", "0.4.3", marks=pytest.mark.heavy), ("3.11", "0.4.34")]
)
def test_the_probe_tells_a_fallback_from_a_chosen_cpu(user, python, jax):
    code = """
        import os, sys
        del os.environ["CUDA_VISIBLE_DEVICES"]
        import jax
        device = sys.modules["_repromatrix_probe"].load_frameworks()["jax"]["device"]
        if sys.argv[1] != "cpu":
            jax.config.update("jax_platforms", "cpu")
        assert device(False) is None
        jax.devices()
        assert device(False) == sys.argv[1]
        """
    for answer in ("cpu", "chosen cpu"):
        user.study(code, {"python": python, "jax": jax}, args=[answer])
        assert user.one().outcome == "pass"


@pytest.mark.heavy
def test_blame_names_scipy_among_real_differences(user):
    user.write("r.py", "import jax.scipy.linalg")
    both = "jax==0.4.23\njaxlib==0.4.23\n"
    user.write(
        "good.txt",
        both + "scipy==1.11.3\nnumpy==1.26.1\nml_dtypes==0.3.1\nopt-einsum==3.3.0\nsix==1.15.0\n",
    )
    user.write(
        "bad.txt",
        both + "scipy==1.13.1\nnumpy==1.26.4\nml_dtypes==0.4.0\nopt-einsum==3.4.0\nsix==1.16.0\n",
    )
    flags = ("--good=good.txt", "--bad=bad.txt", "--python=3.11", "--backend=venv", "--json")
    answer = json.loads(user.cli("blame", "r.py", *flags).stdout)
    assert len(answer["changed"]) == 5
    assert [(c["package"], c["last_good"], c["first_bad"]) for c in answer["culprits"]] == [
        ("scipy", "1.12.0", "1.13.0")
    ]
    assert answer["raised_in"] == "jax"
    assert answer["forward"] == [{"package": "jax", "version": "0.4.24"}]


@pytest.mark.heavy
def test_a_jax_from_before_0_3_gets_a_jaxlib_0_1(user):
    code = "import jax.numpy as jnp; assert jnp.ones(3).sum() == 3"
    user.study(code, {"python": "3.9", "jax": "0.2.27"})
    result = user.one()
    assert (result.outcome, result.conda_packages["jaxlib"]) == ("pass", "0.1.75"), result.reason
