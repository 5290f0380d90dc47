"""Generate numerical programs, each with one call whose result a release of `lib` changes.

The bad release changes only one of that call's results, by one of several kinds of change. Around
it are loops, classes, callbacks, clocks, unseeded draws and other things that must not mislead.
"""

import random
from dataclasses import dataclass

GOOD = """
import numpy as np
__version__ = "1.0.0"
def same(x): return x
def scale(x): return x * 0.75
def apply(f, x): return f(x)
def each(f, items): return [f(x) for x in items]
def spot(x): return x
"""
# This release also calls back more often, which changes no result.
BAD = """
__version__ = "2.1.0"
def apply(f, x):
    f(x + 1)
    return f(x)
"""
_PLANT = """
calls = 0
def spot(x):
    global calls
    calls += 1
    if calls != {call}:
        return x
    {change}
"""
_CHANGES = {
    "array": (
        "return x * 1.5 + 0.25",
        "return np.nextafter(x, np.inf)",
        "x = x.copy(); x[-1] += 0.5; return x",
        "return x.astype('float32')",
        "return np.roll(x, 1) + 1",
    ),
    "number": ("return x + 0.125", "return float(np.nextafter(x, np.inf))"),
    "count": ("return x + 1",),
    "truth": ("return not x",),
}
# In each, SPOT(…) is the call that may be planted, and is `lib.same` otherwise.
_STEPS = (
    ("array", "a = SPOT(np.tanh(a) + b * 0.5)"),
    ("array", "b = SPOT(lib.scale(b) + np.sin(a))"),
    ("array", "a, b = b, SPOT(np.cos(a))"),
    ("array", "tree['w'][0] = SPOT(np.sin(tree['w'][0] + a))"),
    ("array", "tree = {'w': [np.cos(a), SPOT(np.sin(b))], 'n': tree['n'] + 1}"),
    ("array", "state = State(SPOT(np.tanh(state.x + a)), state.steps + 1)"),
    ("array", "pair = Pair(left=np.sin(a), right=SPOT(np.cos(b)))\nb = pair.left - pair.right"),
    ("array", "model.weights = SPOT(np.sin(model.weights + b))"),
    ("array", "a = mix(SPOT(np.sin(a)), b)"),
    ("array", "b = np.tanh(\n    a + 0.5\n)\nb = SPOT(\n    b + 0.1,\n)"),
    ("array", "history.append(SPOT(np.sin(a)))"),
    ("array", "rows = [SPOT(np.sin(a + k)) for k in range(2)]"),
    ("array", "with nullcontext():\n    a = SPOT(np.sin(a) + 0.1)"),
    ("array", "try:\n    b = SPOT(np.cos(b))\nfinally:\n    n += 1"),
    ("array", "def inner(v):\n    return SPOT(np.sin(v))\na = inner(a)"),
    (
        "array",
        "def inner(v):\n    w = SPOT(np.cos(v))\n    return w\nb = lib.each(inner, [a, b])[1]",
    ),
    (
        "array",
        "def made(v):\n    for k in range(2):\n        yield SPOT(np.sin(v + k))\na = sum(made(a))",
    ),
    (
        "array",
        "class Local:\n    def go(self, v):\n        self.v = SPOT(np.cos(v))\nLocal().go(a)",
    ),
    ("number", "loss = SPOT(float(np.mean(a**2)))"),
    ("number", "total = SPOT(total * 0.5 + float(b[0]))"),
    ("number", "grid[n % 3, 1] = SPOT(float(a[0]))"),
    ("number", "print('loss', SPOT(float(a[1])))"),
    ("number", "table = {'loss': SPOT(float(b.sum())), 'name': 'run'}"),
    ("count", "n += SPOT(2)"),
    ("count", "for k in range(SPOT(2)):\n    n += 1"),
    ("truth", "if SPOT(bool(a[0] > b[0])):\n    n += 1\nelse:\n    n += 2"),
    ("truth", "flag = SPOT(bool(a.sum() > 0))"),
)
_DISTRACTIONS = (
    "began = time.time()",
    "took = int((time.perf_counter() - START) * 20)\nprint('took', took)",
    "print(f'{time.perf_counter() - START:.1f} s')",
    "token = random.random()",
    "jitter = np.random.rand(3)",
    "if random.random() < 0.5:\n    spare = n",
    "print('lib', lib.__version__)",
    "major = int(lib.__version__[0])",
    "a = lib.apply(square, np.tanh(a))",
    "seen = {str(k) for k in range(3)}",
    "model.update(a)",
    "try:\n    {}['missing']\nexcept KeyError:\n    n += 1",
)
_HEAD = """\
import random, time
from collections import namedtuple
from contextlib import nullcontext
from dataclasses import dataclass
import numpy as np
import lib

START = time.perf_counter()
Pair = namedtuple("Pair", "left right")

@dataclass
class State:
    x: object
    steps: int

class Model:
    def __init__(self, size):
        self.weights = np.linspace(0.1, 1, size)
        self.made = time.time()

    def update(self, x):
        self.weights = self.weights * 0.9 + x * 0.1

def mix(u, v):
    return 0.5 * (u + v)

def square(v):
    w = v * v
    return w
"""
_START = """\
rng = np.random.default_rng({seed})
a, b = rng.normal(size=(2, {size}))
tree, state, model = {{"w": [a, b], "n": 0}}, State(a, 0), Model({size})
grid, history, total, n = np.zeros((3, 3)), [], 0.0, 0
"""


@dataclass(frozen=True)
class Planted:
    program: str
    release: str
    """What the bad release adds to `BAD`."""
    line: int
    is_branch: bool


def generate(seed):
    choose = random.Random(seed)
    kind, planted = choose.choice(_STEPS)
    steps = [x.replace("SPOT", "lib.same") for _, x in choose.sample(_STEPS, choose.randint(2, 7))]
    steps += choose.sample(_DISTRACTIONS, choose.randint(0, 4))
    steps.append(planted.replace("SPOT", "lib.spot"))
    choose.shuffle(steps)
    rounds = choose.choice((1, 3, 12, 40, 300))
    body = _START.format(seed=seed, size=choose.choice((3, 8, 200)))
    body += f"for step in range({rounds}):\n" + _indented("\n".join(steps))
    body += "print('result', float(a.sum() + b.sum()), n)\n"
    if choose.random() < 0.6:
        body = f"def main():\n{_indented(body)}\nmain()\n"
    program = f"{_HEAD}\n{body}"
    line = next(n for n, x in enumerate(program.splitlines(), 1) if "lib.spot" in x)
    release = _PLANT.format(call=choose.randint(1, rounds), change=choose.choice(_CHANGES[kind]))
    return Planted(program, release, line, planted.startswith(("if ", "for ")))


def _indented(text):
    return "".join(f"    {line}\n" for line in text.splitlines())
