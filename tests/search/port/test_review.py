"""One made-up library in three releases, with honest changes and traps."""

import re
from datetime import date

import pytest

from repromatrix.search.port.model import CallShape, Use
from repromatrix.search.port.review.inspector import Inspector
from rigs.reviewing import desk_here

ALWAYS = '''
import functools, warnings

def _old(message):
    warnings.warn(message, DeprecationWarning, stacklevel=3)

def add(a, b): return a + b
def minus(a, b): return a - b
def negative(x): return -x
def scale(x, by=3): return x * by
def size(x): return abs(x)
def shift(x, *, up=False): return x + 1 if up else x - 1
def nothing(x): pass
def consume(x): return (2 * len(x), x.clear())[0]
def _work(): globals()['calls'] = 1
def thaw(box): return dict(box)
ONE = 1

class Box(dict):
    def thaw(self):
        """Return a plain dict."""
        return thaw(self)
    def other(self): return 3
'''
BEFORE = """
import lib.extra
plus = add
UNIT = 1

def _wrap(new):
    @functools.wraps(new)
    def wrapper(*args, **kwargs):
        _old("this is deprecated")
        return new(*args, **kwargs)
    return wrapper

def _wrap_with_sign(new):
    @functools.wraps(new)
    def wrapper(*args, **kwargs):
        _old("this is deprecated")
        return -new(*args, **kwargs)
    return wrapper

wrapped, signed = _wrap(minus), _wrap_with_sign(minus)

def magnitude(x):
    ADVISE size
    return +x if x >= 0 else -x
def length(x):
    ADVISE negative
    return +x if x >= 0 else -x
def times(x, by=2):
    ADVISE scale
    return x * by
def less(b, a):
    ADVISE minus
    return a - b
def take(y, z):
    ADVISE minus
    return z - y
def log(x):
    ADVISE nothing
    print(x)
def count(x):
    ADVISE consume
    return len(x) + len(x.copy())
def twice(x):
    ADVISE double
    return x + x
def norm(x):
    _work()
    return abs(x)
def boom(): pass
def unwanted(): pass
def stays(x): return x

def clip(x, low=None): return x if low is None else max(x, low)
def cut(x, low=None): return x if low is None else max(x, low)
def span(x, low=0, high=1): return min(max(x, low), high)
def power(x, n, m=1): return x**n * m
def ratio(a, b): return a / b
def load(text): return text
def shape(x, newshape): pass
def pick(test, x=0, y=0, size=0): pass
class Settings: pass
settings = options = Settings()
del Settings
def mean(x, axis=0): return x
def tolerant(x, old=1): return x
def both(x, n, low=None): return x * n if low is None else max(x * n, low)
either = both

class Model:
    def __init__(self, width, depth=1): pass
    def fit(self, x, epochs=1, **more): pass
    def drop(self, label, axis=0): pass
    def gone(self): pass
Network = Model
"""
# With a step of its own, a function is no mere forwarder, and only its message leads anywhere.
BEFORE = re.sub(
    r"def (\w+)(.*)\n    ADVISE (\w+)",
    r'def \1\2\n    warnings.warn("lib.\1 is deprecated. Use lib.\3 instead.", DeprecationWarning)'
    r"\n    _work()",
    BEFORE,
)
AFTER = """
def double(x): return 2 * x
def stays(x):
    _old("lib.stays is deprecated. Use lib.size instead.")
    return x

def __getattr__(name):
    raise (RuntimeError if name == "boom" else AttributeError)(name)

def clip(x, least=None): return x if least is None else max(x, least)
def cut(x, high=None): return x if high is None else min(x, high)
def span(x, least=0, most=1): return min(max(x, least), most)
def power(x, *, n, m=1): return x**n * m
def ratio(b, a): return a / b
def load(text, loader): return text
def shape(x, size=None, *, newshape=None): pass
def pick(test, x=0, y=0, /, size=0): pass
settings = type("Settings", (), {})()
def mean(x, axis=-1): return x
def both(x, *, n, least=None): return x * n if least is None else max(x * n, least)

def _renamed(was, now):
    def decorate(function):
        @functools.wraps(function)
        def wrapper(*args, **kwargs):
            return function(*args, **{now if k == was else k: x for k, x in kwargs.items()})
        return wrapper
    return decorate

@_renamed("old", "new")
def tolerant(x, new=1): return x

class Model:
    def __init__(self, width, *, depth=1): pass
    def fit(self, x, **more): pass
    def drop(self, label, *, axis=0): pass
"""
HELPERS = "def helper(x): return x + 5"
FILES_BEFORE = {
    "lib/extra.py": HELPERS,
    "lib/legacy.py": "from lib.tools import helper",
    "lib/tools.py": HELPERS,
    "lib/tomb.py": "def f(): pass",
    "lib/crashes.py": "def f(): pass",
    "lib/exits.py": "def f(): pass",
    "lib/needy.py": "def f(): pass",
}
FILES_AFTER = {
    "lib/extra.py": HELPERS,
    "lib/tools.py": HELPERS,
    "lib/linalg.py": "def norm(x): return x * x",
    "lib/tomb.py": "raise ImportError('lib.tomb has been removed')",
    "lib/crashes.py": "import os; print('{'); os.kill(os.getpid(), 9)",
    "lib/exits.py": "raise SystemExit(3)",
    "lib/needy.py": "import absent_library",
}
_LINES = iter(range(1, 1000))


def use(name, positional=None, *keywords, is_starred=False, **fields):
    call = None if positional is None else CallShape(positional, keywords, is_starred)
    return Use("train.py", next(_LINES), 0, name, call, **fields)


def edit_of(rule):
    return {key: x for key, x in vars(rule).items() if x and key not in ("old", "because")}


RULES = {
    use("lib.plus", 2): {"new": "lib.add"},
    use("lib.plus"): {"new": "lib.add"},
    use("lib.plus", is_import=True): {"new": "lib.add"},
    use("lib.wrapped", 2): {"new": "lib.minus"},
    use("lib.magnitude", 1): {"new": "lib.size"},
    use("lib.twice", 1): {"new": "lib.double"},
    use("lib.legacy.helper", 1): {"new": "lib.tools.helper", "modules": {"lib.tools": True}},
    use("lib.legacy", is_import=True): {"new": "lib.tools", "modules": {"lib.tools": True}},
    use("lib.unwanted", is_import=True): {"template": "None"},
    use("lib.clip", 1, "low"): {"keywords": {"low": "least"}},
    use("lib.span", 1, "high", "low"): {"keywords": {"low": "least", "high": "most"}},
    use("lib.options.set_by_the_program"): {"new": "lib.settings"},
    use("lib.pick", 1, "size", "y", "x"): {
        "parameters": "test, x, y, size",
        "template": "lib.pick(test, x, y, size=size)",
    },
    use("lib.power", 3): {"named": {1: "n", 2: "m"}},
    use("lib.ratio", 2): {"named": {0: "a", 1: "b"}},
    use("lib.Model", 2): {"named": {1: "depth"}},
    use("lib.Model.drop", 2, is_member=True): {"named": {1: "axis"}},
    use("lib.Network.drop", 2, is_member=True): {"named": {1: "axis"}},
    use("lib.either", 2): {"new": "lib.both", "named": {1: "n"}},
    use("lib.either", 2, "low"): {
        "new": "lib.both",
        "named": {1: "n"},
        "keywords": {"low": "least"},
    },
}
GAPS = [
    use("lib.signed", 2),  # a wrapper that changes the sign
    use("lib.length", 1),  # its message lies, but only for positive numbers
    use("lib.times", 1),  # another default
    use("lib.less", 2),  # another order
    use("lib.take", 2),  # the same, under other names
    use("lib.log", 1),  # no result that could show a difference
    use("lib.count", 1),  # its successor changes the argument
    use("lib.norm", 1),  # a look-alike in another module
    use("lib.UNIT"),  # equal to ONE by chance
    use("lib.boom", 0),
    use("lib.tomb", is_import=True),
    use("lib.tomb.f", 0),
    use("lib.cut", 1, "low"),  # a keyword of another meaning in its place
    use("lib.load", 1),
    use("lib.pick", 1, "y"),
]
LEFT_ALONE = [
    use("lib.add", 2),
    use("lib.stays", 1),
    use("lib.clip", 2),
    use("lib.shape", 2),
    use("lib.Network.fit", 1, is_member=True),
    use("lib.Network.of_an_instance", is_member=True),
    use("lib.settings.set_by_the_program"),
    use("lib.tolerant", 1, "old"),
    use("lib.mean", 1, "axis"),
    use("lib.norm", 1, is_guarded=True),
    use("lib.never_was", 1),
    use("lib.crashes.f", 0),
    use("lib.exits.f", 0),
    use("lib.needy.f", 0),
    use("lib.Model.fit", 1, "epochs", is_member=True),
    use("dropped.f", 0),
    use("mine.f", 0),
    use("os.path.join", 2),
]
DEFAULT = use("lib.mean", 1)


@pytest.fixture
def upgrade(user, index):
    index.add("lib", "1.0", "2020-01-01", code=ALWAYS + BEFORE, also=FILES_BEFORE)
    index.add("lib", "2.0", "2021-01-01", code=ALWAYS + AFTER, also=FILES_AFTER)
    index.add("dropped", "1.0", "2020-01-01", code="def f(): pass")
    mine = f"open({str(user.folder / 'imported')!r}, 'w')"
    user.commit(".", {"train.py": "", "mine.py": mine, "json.py": "raise SystemExit"})
    with desk_here() as desk:
        old = desk.environment(["lib", "dropped"], day=date(2020, 6, 1))
        yield desk, old, desk.environment(["lib"])


def test_honest_changes_get_rules_and_traps_get_none(upgrade, user):
    desk, old, new = upgrade
    review = desk.reviewer.review([*RULES, *GAPS, *LEFT_ALONE, DEFAULT], old, new)
    edits = {(each.line, each.name): edit_of(rule) for each, rule in review.rules.items()}
    assert edits == {(each.line, each.name): edit for each, edit in RULES.items()}
    assert [each.name for each in review.gaps] == [each.name for each in GAPS]
    assert {each: edit_of(x) for each, x in review.defaults.items()} == {
        DEFAULT: {"added": {"axis": "0"}}
    }
    lying = review.gaps[GAPS[1]]
    assert (lying.package, lying.removed_in) == ("lib", "2.0")
    assert "lib.negative" in lying.advice
    assert not (user.folder / "imported").exists()

    early = desk.reviewer.usable_in(review.rules, old)
    late = {each.name for each in review.rules if each not in early}
    assert late == {"lib.twice", "lib.clip", "lib.span", "lib.either"}


def test_a_submodule_that_only_the_inspection_has_loaded_needs_its_import(upgrade):
    desk, _, new = upgrade
    environment = Inspector(new.job, {}, desk.installer.space, desk.experiment)
    environment.want(names := ["collections.abc.Mapping", "os.path.join", "lib.extra.helper"])
    environment.catch_up()
    assert environment.modules_in(names) == {
        "collections.abc": True,
        "lib.extra": True,
        "os.path": False,
    }


def test_a_member_at_which_a_run_failed(upgrade):
    desk, old, new = upgrade
    thaw, other = (use(f"lib.Box.{name}", 0, is_member=True) for name in ("thaw", "other"))
    fit = use("lib.Model.fit", 1, "epochs", is_member=True)
    gone = use("lib.Model.gone", 0, is_member=True)
    review = desk.reviewer.review([thaw, other, fit, gone], old, new, has_failed=True)
    assert {each: edit_of(rule) for each, rule in review.rules.items()} == {
        thaw: {"parameters": "self", "template": "lib.thaw(self)"}
    }
    assert list(review.gaps) == [fit, gone]
