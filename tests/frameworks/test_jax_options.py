"""The options of real releases of jax, and the switches that are found among them."""

import json
import subprocess

import pytest

import repromatrix
from repromatrix.frameworks import FRAMEWORKS
from repromatrix.frameworks.protocol import Framework

pytestmark = [pytest.mark.heavy, pytest.mark.registry]

SQUARES = """
import jax, numpy as np
rows = np.zeros((32769, 3), "float32")
rows[:, 0] = np.arange(32769)
identity = jax.numpy.eye(3)
lengths = jax.jit(jax.vmap(lambda row: ((identity @ row) ** 2).sum()))(rows)
assert np.allclose(lengths, rows[:, 0] ** 2, rtol=1e-4)
"""
DRAW = """
import jax
print("metric: n=%r" % float(jax.random.uniform(jax.random.PRNGKey(0), (3,))[0]))
"""
DICE = """
import jax
print("metric: n=%d" % jax.random.randint(jax.random.key(0), (50,), 0, 100, "uint8").sum())
"""
LOOP = """
import time, jax
step = lambda _, x: jax.numpy.sin(x[::-1]) + x.sum() / 100
count = jax.jit(lambda x: jax.lax.fori_loop(0, 200_000, step, x))
times = []
for _ in range(20):
    start = time.perf_counter()
    count(jax.numpy.ones(4)).block_until_ready()
    times.append(time.perf_counter() - start)
print("metric: n=%r" % min(times))
"""


@pytest.mark.parametrize(
    ("code", "good", "bad", "switch"),
    [
        (SQUARES, "0.10.1", "0.10.2", "XLA_FLAGS=--xla_cpu_experimental_ynn_fusion_type="),
        (DRAW, "0.4.38", "0.5.0", "JAX_THREEFRY_PARTITIONABLE=0"),
        (DICE, "0.7.1", "0.7.2", "JAX_SAFER_RANDINT=0"),
        (LOOP, "0.4.31", "0.4.33", "XLA_FLAGS=--xla_cpu_use_thunk_runtime=false"),
    ],
    ids=["squares", "draw", "dice", "loop"],
)
def test_a_switch_is_found_with_no_table(user, monkeypatch, code, good, bad, switch):
    monkeypatch.setattr(Framework, "switches", lambda *_: [])
    search = {"good": good, "bad": bad, "metric": "n" if "metric" in code else None}
    found = repromatrix.bisect(user.write("r.py", code), package="jax", backend="venv", **search)
    assert found.switches == [switch]
    assert sum(len(each.samples) for each in (*found.probes, *found.confirmations)) <= 40


@pytest.mark.parametrize(
    ("stack", "needed"),
    [("0.4.18 numpy<2 scipy<1.12", "scatter_expander"), ("0.10.2", "flatten-call-graph")],
)
def test_a_release_lists_and_vets_its_options(tmp_path, stack, needed):
    version, *others = stack.split()
    python = tmp_path / "bin/python"
    subprocess.run(["uv", "venv", "-q", "--python=3.11", tmp_path], check=True)
    packages = [f"jax=={version}", f"jaxlib=={version}", *others]
    subprocess.run(["uv", "pip", "install", "-q", f"--python={python}", *packages], check=True)

    def ask(**question):
        program = FRAMEWORKS["jax"].options.read_text()
        program += f"print(json.dumps(answer({json.dumps(question)!r}, None)))"
        return json.loads(subprocess.check_output([python, "-c", program]))

    options = {each["name"]: each for each in ask(device="cpu")}
    assert options["xla_cpu_enable_fast_math"]["others"] == ["--xla_cpu_enable_fast_math=true"]
    assert options["algsimp"]["others"] == ["--xla_disable_hlo_passes=algsimp"]
    assert "rbg" in options["jax_default_prng_impl"]["others"]
    assert not any(options[x]["may_cure"] for x in ("jax_disable_jit", "xla_dump_hlo_as_text"))
    assert not any("gpu" in name for name in options)
    assert "xla_gpu_enable_triton_gemm" in {each["name"] for each in ask(device="gpu")}
    # A pass that is needed stays off when the flag is given again for another.
    passes = [["XLA_FLAGS", f"--xla_disable_hlo_passes={x}"] for x in (needed, "cse")]
    assert ask(vet=passes) == ["fails", "same"]
    settings = [["JAX_ENABLE_X64", "1"], ["XLA_FLAGS", "--xla_nothing=true"], passes[1]]
    assert ask(vet=settings) == ["differs", "fails", "same"]
