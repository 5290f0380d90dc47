"""Real releases of jax."""

import pytest

import repromatrix

pytestmark = pytest.mark.registry

TRAINER = """
    import functools, jax, jax.numpy as jnp

    @functools.partial(jax.jit, donate_argnums=0)
    def step(params, key):
        def loss(params):
            scaled = params["w"] * 2
            noise = jax.random.normal(key, scaled.shape)  # draw
            return ((scaled + noise) ** 2).sum()
        return jax.tree.map(lambda p, g: p - 0.1 * g, params, jax.grad(loss)(params))

    params = {"w": jnp.ones(3, jnp.bfloat16)}
    key = jax.random.key(0)
    params = step(params, key)
"""
NANS = {
    "forward": """
        import jax, jax.numpy as jnp

        @jax.jit
        def loss(x):
            logits = jnp.where(x > 0, x, -jnp.inf)
            safe = jnp.where(x > 0, jnp.log(x), 0)
            p = jax.nn.softmax(logits) + safe * 0
            entropy = -(p * jnp.log(p + 1e-9)).sum()
            return entropy + jnp.sqrt(x.sum())  # here

        for shift in range(4):
            value = loss(jnp.array([-1.0, 3.5]) - shift)
        print(value)
    """,
    "backward": """
        import jax, jax.numpy as jnp

        def loss(x):
            logits = jnp.where(x >= 0, x, -jnp.inf)
            length = jnp.sqrt((x * x).sum())  # here
            return length + jax.nn.logsumexp(logits)

        grads = jax.jit(jax.grad(loss))(jnp.zeros(2))
        print(grads.sum())
    """,
}


def marked(program, mark):
    return next(n for n, line in enumerate(program.splitlines()) if line.endswith(mark))


def test_a_draw_within_jit_and_grad_is_traced_to_the_random_stream(user):
    user.write("p.py", TRAINER)
    answer = repromatrix.diverge("p.py", good="jax=0.4.38", bad="jax=0.5.0", backend="venv")
    assert (answer.first.line, answer.first.name) == (13, "params['w']")
    assert (answer.cause, answer.switches) == ("random-stream", ["JAX_THREEFRY_PARTITIONABLE=0"])
    own = [each.line for each in answer.traceback if each.file == "p.py"]
    assert own == [13, 9, marked(TRAINER, "# draw")]
    assert answer.traceback[-1].file == "jax/_src/prng.py"


@pytest.mark.parametrize("name", ["backward", pytest.param("forward", marks=pytest.mark.heavy)])
def test_a_nan_is_traced_into_the_jitted_function(user, name):
    user.write("p.py", NANS[name])
    answer = repromatrix.diverge("p.py", bad="jax=0.5.0", nan=True, backend="venv")
    assert answer.first.line == marked(NANS[name], "# here"), answer.as_text()
