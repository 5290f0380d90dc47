"""The miner, on made-up releases. Its proven rules are applied unchecked, so most are traps."""

import io
import tarfile
from textwrap import dedent

import pytest

from repromatrix.commands.shared.cache import settings_with_cache
from repromatrix.resolve.sources import open_sources
from repromatrix.search.port.mining.miner import Miner
from repromatrix.search.port.model import Removal
from rigs.needs import need_python

NEW = "def new(a, b=1): return (a, b)\n"
OLD = "def old(a, b=1): pass\n"


def mine(name, old="1.0", new="3.0", keyword=None, package="lib", say=lambda _: None):
    return Miner(open_sources(settings_with_cache()), say).removal(package, name, old, new, keyword)


def publish(index, *releases):
    """Each release is the text of `lib/__init__.py`, or the text of each module in `lib/`."""
    for number, files in enumerate(releases, 1):
        files = {"__init__": files} if isinstance(files, str) else files
        also = {f"lib/{name}.py": dedent(text) for name, text in files.items()}
        index.add("lib", f"{number}.0", code=also.pop("lib/__init__.py", ""), also=also)


def forms(rules):
    fields = ("new", "keywords", "dropped", "added", "parameters", "template")
    return [{x: getattr(rule, x) for x in fields if getattr(rule, x)} for rule in rules]


def template(text, parameters="a, b=1"):
    return {"parameters": parameters, "template": text}


def deprecated(body, parameters="a, b=1", message="old is deprecated. Use new instead."):
    return f"def old({parameters}):\n    warnings.warn({message!r})\n    {body}\n"


@pytest.mark.parametrize(
    ("old", "best"),
    [
        ("old = new", {"new": "lib.new"}),
        ("old = deprecated(new, 'It has gone.')", {"new": "lib.new"}),
        (deprecated("return new(a, b)"), {"new": "lib.new"}),
        (deprecated("return new(*r, **k)", "*r, **k"), {"new": "lib.new"}),
        (deprecated("return new(a, c)", "a, c=1"), {"new": "lib.new", "keywords": {"c": "b"}}),
        (deprecated("return new(a, 5)", "a"), {"new": "lib.new", "added": {"b": "5"}}),
        (deprecated("return -new(a, b)"), template("-lib.new(a, b)")),
        (deprecated("return new(b, a)"), template("lib.new(b, a)")),
        (deprecated("return new(b=a, a=b)"), template("lib.new(b=a, a=b)")),
        (deprecated("return new(a)"), template("lib.new(a)")),
        (deprecated("return new(a, b + 1)"), template("lib.new(a, b + 1)")),
        (deprecated("return new(a, b)", "a, b=2"), template("lib.new(a, b)", "a, b=2")),
        (deprecated("return new(a, b)", "a, b=True"), template("lib.new(a, b)", "a, b=True")),
        (deprecated("return a.item()", "a"), template("a.item()", "a")),
        (deprecated("return len(a)", "a"), template("builtins.len(a)", "a")),
        (deprecated("return new(a, b)", message="Deprecated: use other."), {"new": "lib.new"}),
        ("from math import floor as old", {"new": "math.floor"}),
    ],
)
def test_the_body_proves_a_rule_whatever_the_message_says(index, old, best):
    kept = f"{NEW}def other(a, b=1): pass\n"
    publish(index, "def old(a, b): pass", kept + old, kept)
    found = mine("lib.old")
    assert (found.last_with, found.removed_in, found.advised) == ("2.0", "3.0", ())
    assert forms(found.proven)[0] == best
    assert "new" in best or not any(rule.new for rule in found.proven)


NEGATES = """
def deprecated(function, message=""):
    def wrapper(*args, **kwargs):
        return -function(*args, **kwargs)
    return wrapper
"""


@pytest.mark.parametrize(
    "old",
    [
        deprecated("a = -a\n    return new(a, b)"),
        deprecated("if b: return 0\n    return new(a, b)"),
        deprecated("_deprecated_scale(a)\n    return new(a, b)"),
        deprecated("return _hidden(a, b)") + "def _hidden(a, b): pass",
        deprecated("return a._size()"),
        deprecated("return [new(x) for x in a]"),
        deprecated("return None"),
        deprecated("return -new(f'{a}')"),
        deprecated("new(a, b)"),
        deprecated("return new(a, b)", "a, b=[]"),
        deprecated("return new(a, b)", "b, a=1"),
        "@doubled\n" + deprecated("return new(a, b)"),
        "@jit\n" + deprecated("return a * b"),
        "old = deprecated(new, convert=abs)",
        f"{NEGATES}old = deprecated(new)",
        f"old = new\n{NEW.replace('(a, b)', '(b, a)')}",
        "if FAST:\n    old = abs\nelse:\n    old = new",
    ],
)
def test_nothing_is_proven_of_what_does_more_than_forward(index, old):
    publish(index, OLD, NEW + old, NEW)
    found = mine("lib.old")
    assert (found.removed_in, found.proven) == ("3.0", ())


def test_a_default_that_changes_after_the_removal_is_kept(index):
    publish(index, OLD, NEW + deprecated("return new(a, b)"), NEW.replace("b=1", "b=2"))
    assert forms(mine("lib.old").proven) == [template("lib.new(a, b)")]


@pytest.mark.parametrize(
    ("body", "later"),
    [
        ("return new(a, b)", "b, a=1"),
        ("return -new(a, b)", "a, *, b=1"),
        ("return -new(a, b=b)", "a, c=1"),
        ("return -new(a)", "a, b=2"),
        ("return -new(a, b)", "a, b, c"),
    ],
)
def test_a_forwarder_proves_nothing_if_its_call_means_something_else_later(index, body, later):
    publish(index, OLD, NEW + deprecated(body), NEW.replace("a, b=1", later))
    assert mine("lib.old").proven == ()


@pytest.mark.parametrize("first", ["a, b=2", "a, dropped=0, b=1"])
def test_a_forwarder_proves_nothing_if_its_own_parameters_had_changed(index, first):
    publish(index, f"def old({first}): pass", NEW + deprecated("return -new(a, b)"), NEW)
    assert mine("lib.old").proven == ()


def test_a_namesake_with_state_of_its_own_is_not_the_same_code(index):
    code = "_ALL = {}\ndef get(name): return _ALL[name]"
    publish(index, {"models": code, "data": code}, {"models": "", "data": code})
    assert mine("lib.models.get", new="2.0").proven == ()


def test_an_alias_that_parted_from_its_twin_is_only_advised(index):
    publish(index, f"{NEW}old = new", NEW + OLD, NEW)
    found = mine("lib.old")
    assert (found.proven, forms(found.advised)) == ((), [{"new": "lib.new"}])


def test_a_table_leads_through_a_private_name_to_the_public_one(index):
    def release(row):
        top = f"""
            from lib._src import walk as _walk
            _deprecations = {{"old": {row}}}
            if typing.TYPE_CHECKING:
                old = _walk
            else:
                __getattr__ = make(__name__, _deprecations)
            del _walk
        """
        return {
            "__init__": top,
            "_src": "def walk[T](a: T): pass",
            "tree": "from lib._src import walk as walk",
            "a": "from lib._src import walk\ndef unrelated(): pass",
        }

    works, gone = release('("lib.old is deprecated.", _walk)'), release('("It is gone.", None)')
    publish(index, OLD, *[works] * 20, *[gone] * 11)
    found = mine("lib.old", new="32.0")
    assert (found.last_with, found.removed_in) == ("21.0", "22.0")
    assert (found.advice, forms(found.proven)) == (
        "lib.old is deprecated.",
        [{"new": "lib.tree.walk"}],
    )
    assert sum(path.endswith(".whl") for path in index.requests) <= 7


def test_a_table_that_is_made_by_a_comprehension(index):
    table = """
        import builtins as _builtins
        _attrs = {}
        _text = "`lib.{n}` is a deprecated alias."
        _attrs.update({n: (getattr(_builtins, n), _text.format(n=n)) for n in ["int", "float"]})
        def __getattr__(attr):
            value, message = _attrs[attr]
            return value
    """
    publish(index, "from builtins import float", table, "")
    found = mine("lib.float")
    assert (found.last_with, found.advice) == ("2.0", "`lib.float` is a deprecated alias.")
    assert forms(found.proven) == [{"new": "builtins.float"}]


@pytest.mark.parametrize(
    ("last", "after"),
    [
        (f"@deprecated('Use `new` with b=2.')\n{OLD}", ""),
        (
            'def old(a):\n    """Do.\n\n    .. deprecated:: 2\n'
            '       Use :func:`new` with b=2.\n    """',
            "",
        ),
        (
            OLD,
            "_gone = {'old': 'Use lib.new with b=2.'}\ndef __getattr__(x): raise Error(_gone[x])",
        ),
        (OLD, "def __getattr__(x):\n    if x == 'old': raise Error('Call new() with b=2.')"),
    ],
)
def test_a_message_advises_with_its_keywords(index, last, after):
    publish(index, OLD, NEW + last, NEW + after, NEW)
    found = mine("lib.old", new="4.0")
    assert (found.removed_in, found.proven) == ("3.0", ())
    assert "b=2" in found.advice
    assert forms(found.advised) == [{"new": "lib.new", "added": {"b": "2"}}]


def test_a_name_made_at_run_time_is_advised_to_follow_its_namesake(index):
    last = {
        "__init__": "from lib.tree import _made as old",
        "tree": f"{NEW}old = new\nglobals()['_made'] = old",
    }
    publish(index, last, last, {"tree": NEW})
    found = mine("lib.old")
    assert (found.proven, forms(found.advised)) == ((), [{"new": "lib.tree.new"}])


def test_a_shim_module_proves_where_it_went(index):
    shim = "import warnings\nwarnings.warn('lib.was is deprecated.')\nfrom lib.now import *"
    publish(index, {"was": NEW}, {"was": shim, "now": NEW}, {"now": NEW})
    assert forms(mine("lib.was").proven) == [{"new": "lib.now"}]
    found = mine("lib.was.new")
    assert (found.advice, forms(found.proven)) == (
        "lib.was is deprecated.",
        [{"new": "lib.now.new"}],
    )


@pytest.mark.parametrize(("scale", "is_proven"), [(2, True), (3, False)])
def test_moved_code_is_proven_only_if_what_it_uses_is_alike(index, scale, is_proven):
    code = "_SCALE = {}\ndef twice(a): return a * _SCALE"
    publish(index, {"was": code.format(2)}, {"was": "", "now": code.format(scale)})
    found = mine("lib.was.twice", new="2.0")
    assert forms(found.proven if is_proven else found.advised) == [{"new": "lib.now.twice"}]
    assert bool(found.proven) == is_proven


@pytest.mark.parametrize(
    ("member", "proven"),
    [
        ("old = items", [{"new": "items"}]),
        ("def old(self): yield from self.items()", [{"new": "items"}]),
        ("@property\n    def old(self): return self.items", [{"new": "items"}]),
        ("def old(self): return _thaw(self)", [template("lib.thaw(self)", "self")]),
        ("def old(self): return not self.items()", [template("not self.items()", "self")]),
        ("def old(self): return self._items()", []),
        ("old = size", []),
    ],
)
def test_a_member_is_found_through_base_classes(index, member, proven):
    def release(line):
        base = "def _thaw(x): pass\nclass Base:\n    def size(self): pass\n"
        return {
            "_base": f"{base}    def items(self): yield 1\n    {line}",
            "__init__": "from ._base import Base as _Base, _thaw as thaw\n"
            "class Frame(_Base):\n    def size(self): return 1",
        }

    publish(index, release(member), release(member), release(""))
    found = mine("lib.Frame.old")
    assert (found.removed_in, forms(found.proven)) == ("3.0", proven)


RENAMED = [{"keywords": {"low": "start"}}]
WARN = "warnings.warn('low is deprecated. Use start.')"


def taking(body, parameters="start=None, low=None"):
    return f"def f(a, {parameters}):\n    {body}\n    return a, start"


@pytest.mark.parametrize(
    ("last", "proven", "advised"),
    [
        ("@deprecate_kwarg('low', 'start')\n" + taking("", "start=None"), RENAMED, []),
        (taking(f"if low is not None: {WARN}; start = low"), RENAMED, []),
        (
            taking("start = low if not isinstance(low, No) else start", "start=None, low=No()"),
            RENAMED,
            [],
        ),
        ("@deprecate_kwarg('low', 'start', {1: 0})\n" + taking("", "start=None"), [], []),
        (taking(f"if low is not None: {WARN}; start = not low"), [], []),
        (taking("if low is not None: start = low; a = -a"), [], RENAMED),
        (taking("if low is not None: start = low\n    a += low or 0"), [], RENAMED),
        (taking("a += start\n    if low is not None: start = low"), [], RENAMED),
        (taking("if low: start = low"), [], RENAMED),
        (taking(f"if low is not None: {WARN}"), [], RENAMED),
    ],
)
def test_a_keyword_is_renamed_only_if_its_value_is_handed_over(index, last, proven, advised):
    publish(index, "def f(a, low=None): return a, low", last, taking("", "start=None"))
    found = mine("lib.f", keyword="low")
    assert (found.last_with, forms(found.proven), forms(found.advised)) == ("2.0", proven, advised)


def test_a_keyword_that_is_kept_only_to_be_refused_is_gone(index):
    works = taking(f"if low is not None: {WARN}; start = low")
    refuses = taking("if low is not None: raise TypeError('low was removed.')")
    publish(index, "def f(a, low=None): return low", works, refuses, taking("", "start=None"))
    found = mine("lib.f", new="4.0", keyword="low")
    assert (found.removed_in, forms(found.proven)) == ("3.0", RENAMED)


def test_a_release_that_loads_names_lazily_is_not_blamed(index):
    publish(index, OLD, "__getattr__, __dir__ = lazy.attach(__name__)", NEW)
    assert mine("lib.old").removed_in is None


def test_a_class_advises_on_a_keyword_in_its_docstring(index):
    manual = "Do.\n\nlow : int\n    Where.\n\n    .. deprecated:: 2\n       Use `start` instead."
    made = "class C:\n    {!r}\n    def __init__(self, *, {}): self.all = locals()".format
    publish(index, made("", "low"), made(manual, "low, start"), made("", "start"))
    found = mine("lib.C", keyword="low")
    assert (found.proven, forms(found.advised)) == ((), RENAMED)


def test_keywords_are_paired_respectively(index):
    message = "'low' and 'high' are deprecated. Use 'start' and 'stop' respectively."
    last = f"def f(*, low=0, high=0, start=0, stop=0):\n    warn({message!r})\n    g(**locals())"
    publish(index, "def f(*, low, high): g(low, high)", last, "def f(*, stop, start): pass")
    found = mine("lib.f", keyword="high")
    assert (found.advice, forms(found.advised)[0]) == (message, {"keywords": {"high": "stop"}})


def test_a_keyword_that_never_had_an_effect_is_dropped(index):
    last = f"def f(a, low=None):\n    if low is not None: {WARN}\n    return a"
    publish(index, "def f(a, low=None): return a", last, "def f(a): return a")
    assert forms(mine("lib.f", keyword="low").proven) == [{"dropped": ("low",)}]


def test_a_source_archive_is_read_and_never_run(index, tmp_path):
    text, buffer = f"open('{tmp_path}/ran', 'w')\n{NEW}old = new".encode(), io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        member = tarfile.TarInfo("lib-1.0/src/lib/__init__.py")
        member.size = len(text)
        archive.addfile(member, io.BytesIO(text))
    index._list("lib", "lib-1.0.tar.gz", buffer.getvalue(), "2020-01-01", None, False)
    index.add("lib", "3.0", code=NEW)
    assert forms(mine("lib.old").proven) == [{"new": "lib.new"}]
    assert not (tmp_path / "ran").exists()


def test_what_was_read_is_kept_until_gc_needs_the_room(index, user, own_cache):
    publish(index, f"{NEW}old = twin = new", f"{NEW}old = twin = new", NEW)
    first, said = mine("lib.old"), []
    index.requests.clear()
    assert mine("lib.old", say=said.append) == first
    assert not said
    assert mine("lib.twin").removed_in == "3.0"
    assert not index.requests
    assert list(own_cache.glob("mined/*/*.zip"))
    user.cli("gc", "--all")
    assert not list(own_cache.glob("mined/*/*"))


@pytest.mark.parametrize("fault", [404, lambda body: body[:-30]])
def test_a_release_that_cannot_be_had_is_not_blamed_or_remembered(index, fault):
    publish(index, OLD, OLD, NEW)
    index.spoilt["lib-2.0-py3-none-any.whl"], said = fault, []
    assert mine("lib.old", say=said.append) == Removal(last_with="1.0")
    assert "cannot read lib 2.0" in said[-1]
    index.spoilt.clear()
    assert mine("lib.old").removed_in == "3.0"


@pytest.mark.parametrize(
    ("name", "old", "new", "removed_in", "rule"),
    [
        ("unittest.TestCase.assertEquals", "3.11", "3.12", "3.12", "assertEqual"),
        ("collections.Mapping", "3.9", "3.13", "3.10", "collections.abc.Mapping"),
    ],
)
def test_the_standard_library(index, name, old, new, removed_in, rule):
    need_python(old)
    need_python(new)
    found = mine(name, f"{old}.1", f"{new}.1", package="python")
    assert (found.removed_in, forms(found.proven)[0]) == (removed_in, {"new": rule})
