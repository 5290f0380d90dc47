"""Edits of the user's code. A program runs on an old library before, and on a new one after."""

import contextlib
import io
import json
import sys
from dataclasses import replace
from textwrap import dedent
from types import ModuleType

import pytest

from repromatrix.search.names.dotted import starts_with
from repromatrix.search.port.code.program import Code
from repromatrix.search.port.model import Rule

BOTH = """
def same(x=0): return x
def deco(f): return f
class Base:
    def check(self, x): return x
"""
OLD = {
    "lib": BOTH
    + """
product = lambda xs: ("prod", list(xs))
total = product
float = float
bool = bool
moved = lambda x: ("moved", x)
old_deco = deco
OldBase = Base
Base.checks = Base.check
Inf = 99
def clip(x, a_min=None, a_max=None): return x, a_min, a_max
def load(x=0, junk=None, more=None, mode=1): return x, mode
def shuffle(x): return x, True
def split(x, n=1, m=2): return x, n, m
def minus(a, b=1): return b - a
def twice(a): return a + a
def gather(*items, **options): return items, options
""",
    "lib.conf": "class conf:\n    def update(x): return x",
    "lib.oldsub": "def f(x): return x",
    "oldtop": "def f(x): return x",
}
NEW = {
    "lib": BOTH
    + """
prod = lambda xs: ("prod", list(xs))
inf = 99
def clip(x, min=None, max=None): return x, min, max
def load(x=0, mode=1): return x, mode
def permute(x, independent=False): return x, independent
def split(x, *, n=1, m=2): return x, n, m
def collect(first, *items, **options): return items, options
class conf:
    def update(x): return x
""",
    "lib.tools": "moved = lambda x: ('moved', x)",
    "lib.newsub": "def f(x): return x",
    "newtop": "def f(x): return x",
}


def rule(old, **fields):
    return Rule(old, "It changed.", **fields)


RULES = [
    rule("lib.product", new="lib.prod"),
    rule("lib.total", new="lib.prod"),
    rule("lib.float", new="builtins.float"),
    rule("lib.bool", new="builtins.bool"),
    rule("lib.moved", new="lib.tools.moved"),
    rule("lib.old_deco", new="lib.deco"),
    rule("lib.OldBase", new="lib.Base"),
    rule("lib.Base.checks", new="check"),
    rule("lib.conf.conf", new="lib.conf"),
    rule("lib.oldsub", new="lib.newsub"),
    rule("oldtop", new="newtop"),
    rule("lib.Inf", template="lib.inf + 0"),
    rule("lib.clip", keywords={"a_min": "min", "a_max": "max"}),
    rule("lib.load", dropped=("junk", "more")),
    rule("lib.shuffle", new="lib.permute", added={"independent": "True"}),
    rule("lib.split", named={1: "n", 2: "m"}),
    rule("lib.minus", parameters="a, b=1", template="b - a"),
    rule("lib.twice", parameters="a", template="a + a"),
    rule("lib.gather", parameters="*xs, **kw", template="lib.collect('a', *xs, **kw)"),
]


def rules_for(code):
    uses = [use for use in code.uses if not use.is_guarded]
    return {use: one for use in uses for one in RULES if starts_with(use.name, one.old)}


def read(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return Code(folder, list(files))


def run(source, library, folder, **names):
    """Return what a program prints with a library whose submodules load only when imported."""
    site = folder / ("old" if library is OLD else "new")
    for name, text in library.items():
        path = site / (name.replace(".", "/") + ("/__init__.py" if name == "lib" else ".py"))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    loaded = set(sys.modules)
    sys.path[:0] = [str(folder), str(site)]
    try:
        with contextlib.redirect_stdout(io.StringIO()) as output:
            exec(compile(source, "main.py", "exec"), vars(ModuleType("main")) | names)
    finally:
        del sys.path[:2]
        for name in set(sys.modules) - loaded:
            del sys.modules[name]
    return output.getvalue()


def cases(table):
    """Read cases in which a line is common, or starts with `-` for before or `+` for after."""
    for case in dedent(table).split("\n== ")[1:]:
        title, *lines = case.rstrip().split("\n")
        sides = (
            "".join(line[2:] + "\n" for line in lines if not line.startswith(other))
            for other in "+-"
        )
        yield pytest.param(*sides, id=title)


EDITS = r'''
== the file's own alias, and no string, comment or look-alike
  import lib as L  # L.product
  class other: product = len
- print(L.product([2]),  "L.product", other.product([]))  # L.product
+ print(L.prod([2]),  "L.product", other.product([]))  # L.product
== shadowed names
  import lib
  class Mine: product = 1
  def f(lib): return lib.product
  def g():
      lib = Mine
      return lib.product
  class C:
      lib = Mine
      a = lib.product
-     def m(self): return lib.product([1])
+     def m(self): return lib.prod([1])
  print(f(Mine), g(), C.a, C().m(), [lib.product for lib in [Mine]])
- print([lib for lib in lib.product([1])], (lambda lib=lib.product: lib([1]))())
+ print([lib for lib in lib.prod([1])], (lambda lib=lib.prod: lib([1]))())
== a from import is renamed with its references
- from lib import same, product
+ from lib import same, prod
  def f(product): return product
- print(product([1]), f(2), "product")
+ print(prod([1]), f(2), "product")
== the new name is taken
- from lib import product
+ from lib import prod as product
  def f(prod): return product(prod)
  print(f([1]))
== the name is in __all__
- from lib import product
+ from lib import prod as product
  __all__ = ["product"]
  print(product([1]))
== the name is in a string annotation
- from lib import OldBase
+ from lib import Base as OldBase
  def f(x: "OldBase"): return OldBase
  print(eval(f.__annotations__["x"]).__name__)
== the name is rebound
- from lib import product
+ from lib import prod as product
  print(product([1]))
  product = len
  print(product([1]))
== a class body reads the name that it binds
- from lib import product
+ from lib import prod as product
  class C: product = product
  print(C.product([1]), product([2]))
== an as name stays
- from lib import product as p
+ from lib import prod as p
  print(p([1]))
== two names become one
- from lib import product, total
+ from lib import prod
- print(product([1]), total([2]))
+ print(prod([1]), prod([2]))
== a split keeps parentheses and comments
  from lib import (  # one
      same,  # two
-     moved,  # three
+     # three
-     float,
      deco,
  )  # four
+ from lib.tools import moved
  print(moved(1))
== a whole statement moves
- from lib import (moved)  # why
+ from lib.tools import (moved)  # why
  print(moved(1))
== a split on a shared line
- if True: from lib import moved, same; print(moved(1))
+ if True: from lib import same; from lib.tools import moved; print(moved(1))
== a submodule is imported after the other imports
  """Text."""
  import lib
  import os
+ import lib.tools

- print(lib.moved(1), lib.same())
+ print(lib.tools.moved(1), lib.same())
== a lazy import stays lazy
  def f():
      import lib as L
+     import lib.tools
-     return L.moved(1), L.same()
+     return lib.tools.moved(1), L.same()
  print(f())
== an import that the edit left unused goes, and no other
  import os
- import lib
- print(lib.float("1"))
+ print(float("1"))
== a block is not left empty
  def f():
-     from lib import float
+     pass
  print(f())
== a builtin needs no import
- from lib import float, same
+ from lib import same
  print(float("1"))
== a shadowed builtin
  import lib
+ import builtins
- def f(float): return lib.float(float)
+ def f(float): return builtins.float(float)
  print(f("1"), lib.same())
== a prefix of the name
- from lib.conf import conf
+ from lib import conf
  print(conf.update(1))
== modules
- import lib.oldsub
- import lib.oldsub as s, oldtop
- from lib.oldsub import f
+ import lib.newsub
+ import lib.newsub as s, newtop
+ from lib.newsub import f
- print(lib.oldsub.f(1), s.f(2), oldtop.f(3), f(4), lib.same())
+ print(lib.newsub.f(1), s.f(2), newtop.f(3), f(4), lib.same())
== an alias is edited once, and its calls' keywords too
  import lib
- p = lib.product
+ p = lib.prod
  c = lib
- print(p([1]), c.clip(1, a_min=2), c.product([1]))
+ print(p([1]), c.clip(1, min=2), c.prod([1]))
== a variable is edited where it is set, and is still read
  import lib
- KIND = lib.float
- limit = lib.Inf
+ KIND = float
+ limit = lib.inf + 0
  print(KIND("1"), limit, limit.real)
== an import of a global name
  def load():
      global L
      import lib as L
  def f():
-     return L.product([1]), L.same()
+     return L.prod([1]), L.same()
  load()
  print(f())
== a new import is not put in another function
+ import lib.tools
  def load():
      global L
      import lib as L
  def f():
-     return L.moved(1), L.same()
+     return lib.tools.moved(1), L.same()
  load()
  print(f())
== a new import waits for what comes before the old one
- def f(): return lib.moved(1), lib.same()
+ def f(): return lib.tools.moved(1), lib.same()
  print("the path is set")
  import lib
+ import lib.tools
  print(f())
== keywords through an alias of a function
  import lib
  c = lib.clip
- print(c(1, a_min=2))
+ print(c(1, min=2))
== a star
  from lib import *
+ from lib import prod
- print(product([1]), clip(1, a_max=2))
+ print(prod([1]), clip(1, max=2))
== annotations, decorators, bases and f-strings
  import lib
- @lib.old_deco
- class C(lib.OldBase):
-     x: lib.float = 1
+ @lib.deco
+ class C(lib.Base):
+     x: float = 1
- print(C.__annotations__, f"é{lib.product([1])!r:>{lib.Inf}} {lib.product([1])} lib.product")
+ print(C.__annotations__, f"é{lib.prod([1])!r:>{lib.inf + 0}} {lib.prod([1])} lib.product")
  print(f"""a
-   {lib.product([1])} {
- lib.product([2])
+   {lib.prod([1])} {
+ lib.prod([2])
  }""" "b")
== quotes in an f-string
  import lib
- print(f'{lib.gather(1)}')
+ print(f'{lib.collect("a", 1)}')
== a class in a pattern
- import lib
  match 1.0:
-     case lib.float(): print(1)
+     case float(): print(1)
== partial
  import functools, lib
- print(functools.partial(lib.clip, a_min=1)(2))
+ print(functools.partial(lib.clip, min=1)(2))
== dropped keywords
  import lib
- print(lib.load(1, junk=2), lib.load(junk=2, mode=3), lib.load(junk=1, more=(2),))
+ print(lib.load(1), lib.load(mode=3), lib.load())
  print(lib.load(
      (1),  # one, (
-     junk=2,  # two
+     # two
  ))
== added and named arguments
- from lib import shuffle, split
+ from lib import permute, split
- print(shuffle((1)), len(shuffle(x for x in [])))
- print(split(1, (2), split(3, 4)), split(1))
+ print(permute((1), independent=True), len(permute((x for x in []), independent=True)))
+ print(split(1, n=(2), m=split(3, n=4)), split(1))
== precedence
  import lib
- print(lib.minus(1 - 2, 3) * 2, -lib.minus(b=2, a=lib.minus(5)), lib.Inf.real, lib.same())
+ print((3 - (1 - 2)) * 2, -(2 - (1 - 5)), (lib.inf + 0).real, lib.same())
== no space after a keyword
  import lib
- def f(): return(lib.twice)(1), lib.same()
+ def f(): return 1 + 1, lib.same()
  print(f())
== an argument on several lines
  import lib
- x = lib.minus(lib.same(1)
-     .real)
+ x = 1 - (lib.same(1)
+     .real)
  print(x)
== a template's import goes
- from lib import twice, gather
+ from lib import collect
- print(twice(2), gather(1, 2, k=3), gather())
+ print(2 + 2, collect('a', 1, 2, k=3), collect('a'))
== inherited members
  import lib
  class A(lib.Base): pass
  class B(A):
-     def m(self): return self.checks(1)
+     def m(self): return self.check(1)
  class C(lib.Base):
      def checks(self, x): return 5
      def m(self): return self.checks(1)
  print(B().m(), C().m())
== members of super
  import lib
  class A(lib.Base):
-     def checks(self, x): return super().checks(x) + super(A, self).checks(x)
+     def checks(self, x): return super().check(x) + super(A, self).check(x)
  class B(A):
      def m(self): return super().checks(1)
  print(B().m())
== an optional import
  try:
      import lib
  except ImportError:
      lib = None
- print(lib.product([1]))
+ print(lib.prod([1]))
'''


@pytest.mark.parametrize(("before", "after"), list(cases(EDITS)))
def test_an_edit_is_minimal_and_keeps_behaviour(tmp_path, before, after):
    code = read(tmp_path, {"main.py": before})
    edited = code.edit(rules_for(code))
    assert edited.files["main.py"].decode() == after
    assert edited.refused == {}
    assert run(after, NEW, tmp_path) == run(before, OLD, tmp_path)


@pytest.mark.parametrize(("before", "after"), list(cases(EDITS)))
def test_watching_keeps_behaviour(tmp_path, before, after):
    code = read(tmp_path, {"main.py": before})
    expected = run(before, OLD, tmp_path)
    for rules, library in (({}, OLD), (rules_for(code), NEW)):
        seen = set()
        source = code.watched(rules, code.uses, "note")["main.py"].decode()

        def note(number, value, seen=seen):
            seen.add(number)
            return value

        assert run(source, library, tmp_path, note=note) == expected
        assert seen
        if not rules:
            assert source.count("\n") == before.count("\n")


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("lib.twice(f())", "side effects"),
        ("lib.minus(f(), g())", "side effects"),
        ("lib.minus(f(), x.y)", "side effects"),
        ("lib.minus(*xs)", "`*` or `**`"),
        ("lib.minus(1, 2, 3)", "does not fit"),
        ("map(lib.minus, xs)", "not called"),
        ("map(lib.shuffle, xs)", "not called"),
        ("lib.shuffle(x, **options)", "may already"),
        ("lib.clip(x, **options)", "not written here"),
        ("lib.clip(x, a_min=1, min=2)", "twice"),
        ("lib.load(junk=f())", "side effects"),
        ("lib.load(junk=1  # why\n, mode=2)", "not be valid"),
        ("lib.split(1, *xs)", "positional"),
        ("lib.split(1, 2, 3, 4)", "after a keyword"),
        ("lib.minus(1,  # why\n 2)", "comment"),
        ("f'{lib.product(x) = }'", "own text"),
        ("match x:\n  case lib.float: pass", "capture"),
        ("def f(builtins, float): lib.float", "something else"),
        ("try: import oldtop\nexcept ImportError: pass\noldtop.f()", "may fail"),
        ("class C(lib.Base):\n  def check(self): self.checks()", "own class"),
    ],
)
def test_an_unsure_edit_is_refused(tmp_path, line, why):
    code = read(tmp_path, {"main.py": f"import lib\n{line}\n"})
    edited = code.edit(rules_for(code))
    [reason] = edited.refused.values()
    assert why in reason
    assert (edited.files, edited.made) == ({}, [])


def test_an_import_stays_while_a_use_would_call_the_new_function_in_the_old_way(tmp_path):
    code = read(tmp_path, {"main.py": "from lib import shuffle\nshuffle(1)\nmap(shuffle, [])\n"})
    rules = rules_for(code)
    for of_import in (rules[code.uses[0]], rule("lib.shuffle", new="lib.permute")):
        edited = code.edit(rules | {code.uses[0]: of_import})
        assert [use.line for use in sorted(edited.refused)] == [1, 3]
        assert edited.files["main.py"].decode() == (
            "from lib import shuffle\nfrom lib import permute\n"
            "permute(1, independent=True)\nmap(shuffle, [])\n"
        )


def test_an_import_stays_while_one_of_its_calls_has_no_rule(tmp_path):
    code = read(tmp_path, {"main.py": "from lib import shuffle\nshuffle(1)\n"})
    edited = code.edit({code.uses[0]: rule("lib.shuffle", new="lib.permute")})
    assert (edited.files, list(edited.refused)) == ({}, code.uses[:1])


@pytest.mark.parametrize(
    "files",
    [
        {"main.py": "import lib\nmix = lib.shuffle\nmix(*xs)\n"},
        {"main.py": "from own import shuffle\nshuffle(*xs)\n", "own.py": "from lib import shuffle"},
    ],
)
def test_a_name_is_not_given_the_new_function_while_a_call_of_it_is_refused(tmp_path, files):
    code = read(tmp_path, files)
    rename = rule("lib.shuffle", new="lib.permute")
    rules = {use: one if use.call else rename for use, one in rules_for(code).items()}
    edited = code.edit(rules)
    assert (edited.files, edited.refused.keys()) == ({}, rules.keys())


def test_names_that_other_modules_take_are_kept_and_followed(tmp_path):
    main = (
        "from compat import L, product\nimport compat\nprint(product([1]), L.%s([2]), compat.%s)\n"
    )
    compat = "import lib as L\nfrom lib import %s, clip\nproduct([0])\n"
    files = {"main.py": main % ("total", "clip(1, a_min=2)"), "compat.py": compat % "product"}
    code = read(tmp_path, files)
    expected = run(files["main.py"], OLD, tmp_path)
    edited = code.edit(rules_for(code))
    assert edited.files == {
        "main.py": (main % ("prod", "clip(1, min=2)")).encode(),
        "compat.py": (compat % "prod as product").encode(),
    }
    read(tmp_path, edited.files)
    assert run(edited.files["main.py"], NEW, tmp_path) == expected


@pytest.mark.parametrize(
    "files",
    [
        {
            "main.py": "from a import *\nfrom b import *\nprint(lib.same(), lib.product([1]))",
            "a.py": "import lib\nlib.float(1)",
            "b.py": "from c import *",
            "c.py": "",
        },
        {
            "main.py": "import sys\nsys.path.append(sys.path[0] + '/x')\n"
            "from a import *\nsys.path.pop()\nprint(lib.same())",
            "x/a.py": "import lib\nlib.float(1)",
        },
        {
            "main.py": "from lib import product\nfrom a import *\nprint(product([1]))",
            "a.py": "prod = len",
        },
        {
            "main.py": "prod = len\nfrom a import *\nprint(prod([1]))",
            "a.py": "from b import *",
            "b.py": "from lib import product\nproduct([1])",
        },
        {
            "main.py": "from lib import *\nfrom a import *\nprint(L.product([1]))",
            "a.py": "import lib as L",
        },
    ],
)
def test_names_that_travel_by_stars_keep_their_meaning(tmp_path, files):
    code = read(tmp_path, files)
    expected = run(files["main.py"], OLD, tmp_path)
    edited = code.edit(rules_for(code))
    read(tmp_path, edited.files)
    assert run((tmp_path / "main.py").read_text(), NEW, tmp_path) == expected


def test_a_member_that_the_program_also_sets_is_not_renamed(tmp_path):
    code = read(tmp_path, {"main.py": "layer.W = 1\nprint(layer.W)\n"})
    use = replace(code.members("W")[0], name="lib.Layer.W")
    edited = code.edit({use: rule(use.name, new="weight")})
    assert (edited.files, list(edited.refused)) == ({}, [use])


@pytest.mark.parametrize(
    ("start", "newline", "encoding"),
    [("", "\r\n", "utf-8-sig"), ("", "\r", "utf-8"), ("# coding: latin-1\n", "\n", "latin-1")],
)
def test_a_files_bytes_are_kept(tmp_path, start, newline, encoding):
    def saved(imports, name):
        text = f"{start}import lib\n{imports}\x0c\nif 1:\n\tx = 'é', lib.{name}(1) , lib.same"
        return text.replace("\n", newline).encode(encoding)

    code = read(tmp_path, {"main.py": saved("", "moved")})
    assert code.edit(rules_for(code)).files == {
        "main.py": saved("import lib.tools\n", "tools.moved")
    }


def test_newer_syntax_is_edited(tmp_path):
    text = """import lib
type Pair[T] = tuple[T, lib.%s]
def f[T](x: T): return f"{x["a"]} {lib.%s(f"{x}")}" f"text"
"""
    code = read(tmp_path, {"main.py": text % ("OldBase", "product")})
    assert code.edit(rules_for(code)).files["main.py"].decode() == text % ("Base", "prod")


def test_members_are_edited_by_the_class_that_a_run_found(tmp_path):
    code = read(tmp_path, {"main.py": "y = (a + b).append(c).append(d, ignore=True).T\n"})
    uses = [replace(use, name="frames.Frame.append") for use in code.members("append")]
    concat = rule(
        "frames.Frame.append",
        parameters="self, other, ignore=False",
        template="frames.concat([self, other], ignore=ignore)",
    )
    assert code.edit(dict.fromkeys(uses, concat)).files["main.py"].decode() == (
        "import frames\n"
        "y = frames.concat([frames.concat([a + b, c], ignore=False), d], ignore=True).T\n"
    )
    other = replace(uses[0], name="frames.Series.append")
    edited = code.edit({uses[0]: concat, other: rule(other.name, new="extend")})
    assert (edited.files, set(edited.refused)) == ({}, {uses[0], other})


def test_a_rule_says_which_submodules_need_an_import(tmp_path):
    code = read(tmp_path, {"main.py": "import lib\nlib.update(1)\n"})
    new = rule("lib.update", new="lib.conf.update", modules={})
    assert code.edit({code.uses[1]: new}).files == {"main.py": b"import lib\nlib.conf.update(1)\n"}


def notebook(*cells, as_list=True, **style):
    document = {
        "cells": [
            {"cell_type": "markdown", "source": ["lib.product"]},
            *(
                {
                    "outputs": [{"source": "lib.product", "text": ["é"]}],
                    "source": cell.splitlines(keepends=True) if as_list else cell,
                    "cell_type": "code",
                }
                for cell in cells
            ),
        ]
    }
    return json.dumps(document, **style).replace("<", "\\u003c")


@pytest.mark.parametrize("as_list", [True, False])
@pytest.mark.parametrize("style", [{}, {"indent": 1, "ensure_ascii": False}, {"indent": "\t"}])
def test_a_notebook_changes_only_where_it_is_edited(tmp_path, as_list, style):
    def cells(imports, product, moved):
        return notebook(
            f"%matplotlib inline\n!pip install lib.product \\\n  it's\n{imports}",
            f'%%time\nx = "é😀<", lib.{product}([1]), (3\n % 2)\nfiles = !ls\nlib.product?',
            "%%bash\nlib.product",
            "print 'lib.product'",
            f"for x in []:\n    !echo $x\n    %timeit -n 3 lib.{moved}(1)",
            as_list=as_list,
            **style,
        )

    before = cells("from lib import float\nimport lib", "product", "moved")
    code = read(tmp_path, {"a.ipynb": before})
    assert code.unreadable == {"a.ipynb": "These cells are not valid Python 3: 5."}
    assert [use.cell for use in code.uses] == [2, 2, 3, 6]
    last = code.uses[-1]
    assert before.split("\n")[last.line - 1][last.column :].startswith("lib.moved(1)")
    after = cells("import lib\nimport lib.tools", "prod", "tools.moved")
    assert code.edit(rules_for(code)).files["a.ipynb"].decode() == after


def test_watching_gives_each_executed_use_and_each_receiver(tmp_path):
    source = """from __future__ import annotations
import lib
@lib.deco
def f(x: lib.float):
    lib.same.seen = x.append(lib.same(1))
    return x or lib.product
print(f([]), f.__annotations__)
"""
    code = read(tmp_path, {"main.py": source})
    uses = [*code.uses, *code.members("append")]
    seen = {}
    watched = code.watched({}, uses, "note")["main.py"].decode()
    assert run(watched, OLD, tmp_path, note=seen.setdefault) == run(source, OLD, tmp_path)
    assert [(uses[n].line, uses[n].name, value) for n, value in sorted(seen.items())] == [
        (2, "lib", None),
        (3, "lib.deco", None),
        (5, "lib.same", None),
        (5, "lib.same", None),
        (5, ".append", [1]),
    ]
    # Before Python 3.9, a decorator must start with a dotted name.
    assert "\n@min([" in watched
