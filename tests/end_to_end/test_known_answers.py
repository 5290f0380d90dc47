"""Real regressions whose boundaries are known."""

import shutil

import pytest

import repromatrix
from rigs.user_folder import CHECKOUT

pytestmark = [pytest.mark.heavy, pytest.mark.registry]

OLD_JAX = ["jax==0.4.20", "jaxlib==0.4.20", "numpy==1.26.4", "ml-dtypes==0.3.1"]
SCRIPTS = [
    ("from jax.config import config", "jax 0.4.20 0.4.33", {}, "0.4.24 0.4.25 0.4.29"),
    (
        "import jax; jax.jit(lambda *, f: f)(f=1.0)",
        "jax 0.4.30 0.4.38",
        {"all": True},
        "0.4.35 0.4.36 0.4.36",
    ),
    (
        "import jax.scipy.linalg",
        "scipy 1.11.1 1.14.1",
        {"requires": OLD_JAX},
        "1.12.0 1.13.0 1.13.0",
    ),
    (
        "import jinja2",
        "markupsafe 1.1.1 2.1.5",
        {"requires": "jinja2==2.11.3"},
        "2.0.1 2.1.0 2.1.0",
    ),
]
REPROS = [
    ("flightning-jvp", "jax 0.4.30 0.5.0", [], "0.4.33 0.4.34 0.4.34"),
    ("dreamerv3-example", "jax 0.4.3 0.4.13", ["dreamerv3=1.1.0"], "0.4.3 0.4.4 0.4.4"),
    ("dreamerv3-example", "dreamerv3 1.5.0 1.1.0", ["jax=0.4.30"], "1.3.0 1.2.0 1.2.0"),
]


def answer_to(search, **options):
    package, good, bad = search.split()
    found = repromatrix.bisect(
        package=package, good=good, bad=bad, python="3.10", backend="venv", **options
    )
    assert (found.exact, found.confirmed) == (True, True), found.summary
    return f"{found.last_good} {found.first_bad} {found.signature_from}"


@pytest.mark.parametrize(("code", "search", "options", "answer"), SCRIPTS)
def test_a_script(user, code, search, options, answer):
    assert answer_to(search, target=user.write("r.py", code), **options) == answer


@pytest.mark.parametrize(("repro", "search", "only", "answer"), REPROS)
def test_a_canonical_repro(user, repro, search, only, answer):
    shutil.copy(CHECKOUT / "matrix.yaml", user.folder)
    shutil.copytree(CHECKOUT / "repros", user.folder / "repros")
    assert answer_to(search, repro=repro, only=only) == answer


DRAW = """
import jax
print("metric: n=%r" % float(jax.random.uniform(jax.random.PRNGKey(0), (3,))[0]))
"""
LOOP = """
import time, jax
step = lambda _, x: jax.numpy.sin(x[::-1]) + x.sum() / 100
count = jax.jit(lambda x: jax.lax.fori_loop(0, 200_000, step, x))
for _ in range(2):
    start = time.perf_counter()
    count(jax.numpy.ones(4)).block_until_ready()
print("metric: n=%r" % (time.perf_counter() - start))
"""


@pytest.mark.parametrize(
    ("code", "bad", "boundary", "switch"),
    [
        (DRAW, "0.5.3", ("0.4.38", "0.5.0"), "JAX_THREEFRY_PARTITIONABLE=0"),
        (LOOP, "0.5.0", ("0.4.31", "0.4.33"), "XLA_FLAGS=--xla_cpu_use_thunk_runtime=false"),
    ],
    ids=["draw", "loop"],
)
def test_a_number_and_its_switch(user, code, bad, boundary, switch):
    search = {"package": "jax", "good": "0.4.30", "bad": bad, "metric": "n", "python": "3.11"}
    found = repromatrix.bisect(user.write("r.py", code), backend="venv", **search)
    assert ((found.last_good, found.first_bad), found.switches) == (boundary, [switch])


def test_the_tool_that_broke_pyyamls_build(user):
    search = {"good": "2023-07-01", "bad": "2023-07-27", "requires": "pyyaml>=5,<6"}
    found = repromatrix.bisect(
        user.write("r.py", "import yaml"), python="3.10", backend="venv", **search
    )
    assert (found.first_bad, found.pin) == ("2023-07-17", "cython<3.0.0")


def test_the_cure_of_a_gradient_through_diffrax_is_a_later_equinox(user):
    code = """
        import diffrax, jax

        def end(rate):
            term = diffrax.ODETerm(lambda t, y, args: -rate * y)
            return diffrax.diffeqsolve(term, diffrax.Euler(), 0, 1, 0.25, 1.0).ys[-1]

        jax.jit(jax.grad(end))(0.5)
        """
    search = {"package": "jax", "good": "0.4.31", "bad": "0.4.34", "requires": "diffrax==0.6.0"}
    found = repromatrix.bisect(user.write("r.py", code), backend="venv", **search)
    assert (found.first_bad, found.raised_in) == ("0.4.34", "jax")
    assert ("equinox", "0.11.8") in [(each.package, each.version) for each in found.forward]
