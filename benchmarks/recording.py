"""Compare the time of a jitted training loop that `diverge` records with that of a plain run."""

import tempfile
from pathlib import Path
from statistics import median

import repromatrix

TRAINER = """
import sys, time
import jax, jax.numpy as jnp, numpy as np, optax

width, steps = map(int, sys.argv[1:])
rng = np.random.default_rng(0)
inputs = rng.normal(size=(4096, 64)).astype("float32")
targets = np.sin(inputs[:, :1])
sizes = [64, width, width, 1]
params = [
    {"w": jnp.asarray(rng.normal(size=(a, b)) / a**0.5, "float32"), "b": jnp.zeros(b)}
    for a, b in zip(sizes, sizes[1:])
]
optimizer = optax.adam(1e-3)
state = optimizer.init(params)

def loss_of(params, x, y):
    for layer in params[:-1]:
        x = jnp.tanh(x @ layer["w"] + layer["b"])
    return jnp.mean((x @ params[-1]["w"] + params[-1]["b"] - y) ** 2)

@jax.jit
def step(params, state, x, y):
    loss, grads = jax.value_and_grad(loss_of)(params, x, y)
    updates, state = optimizer.update(grads, state)
    return optax.apply_updates(params, updates), state, loss

step(params, state, inputs[:128], targets[:128])[2].block_until_ready()
start = time.perf_counter()
for n in range(steps):
    rows = rng.integers(4096, size=128)
    params, state, loss = step(params, state, inputs[rows], targets[rows])
print(f"metric: loss={float(loss)}")
print(f"metric: loop={time.perf_counter() - start}")
"""
ROUNDS, TARGET = 3, 2


def measure(script: Path, width: int, steps: int) -> None:
    """Stop each search after its first runs: both sides plainly, and then both recorded."""
    seconds: dict[tuple[bool, str], list[float]] = {}
    for _ in range(ROUNDS):
        answer = repromatrix.diverge(
            script,
            good="env:SIDE=a",
            bad="env:SIDE=b",
            axis=["jax=0.5.0"],
            requires=["optax"],
            command=[str(width), str(steps)],
            backend="venv",
            force=True,
            jobs=1,
            max_attempts=4,
        )
        for probe in answer.probes:
            numbers = probe.samples[0].numbers
            for name in ("time", "loop"):
                seconds.setdefault(("recorded" in probe.version, name), []).append(numbers[name])
    for name, what in (("time", "the whole run"), ("loop", "its loop alone")):
        plain, recorded = (median(seconds[is_recorded, name]) for is_recorded in (False, True))
        verdict = "met" if recorded <= TARGET * plain else "MISSED"
        print(
            f"width {width}, {steps:,} steps, {what}: {plain:.1f} s plain, {recorded:.1f} s "
            f"recorded, {recorded / plain:.2f}×; target {TARGET}× {verdict}"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        trainer = Path(scratch, "trainer.py")
        trainer.write_text(TRAINER)
        measure(trainer, 16, 20_000)
        measure(trainer, 512, 1_000)
