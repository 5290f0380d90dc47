"""Which places in the user's code are uses of a library, and what is known of each."""

import pytest

from repromatrix.search.port.code.program import Code
from repromatrix.search.port.model import CallShape


def read(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return Code(folder, list(files))


def names(code):
    return [use.name for use in code.uses if not use.is_import]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("import a.b\na.b.c.d(1).e", ["a.b.c.d"]),
        ("import a.b as c\nc.d", ["a.b.d"]),
        ("from a import b as c\nc.d\nb", ["a.b.d"]),
        ("import a\ndef f():\n a.x\n a = 1", []),
        ("import a\ndef f():\n global a\n a = 1\na.x", []),
        ("def f():\n global a\n import a\na.x", ["a.x"]),
        ("def f():\n import a\n def g():\n  nonlocal a\n  a = 1\n a.x", []),
        ("import a\n[(a := x) for x in y]\na.x", []),
        ("import a\ntry: pass\nexcept E as a: a.x", []),
        ("import a\nmatch x:\n case [*a]: a.x", []),
        ("import a\ndef f(a: a.x = a.y) -> a.z: a.w", ["a.x", "a.y", "a.z"]),
        ("import a\ndef f(x: 'a.x'):\n '>>> a.y'", []),
        ("if x: import a\nelse: import b as a\na.x", []),
        ("import a\nb = a.x\nb.y\nc = a.z\nc = 1\nc.y", ["a.x", "a.x.y", "a.z"]),
        ("b = c\nc = b\nb.x", []),
        ("from a import *\nx.y, print, (lambda z: z)", ["a.x.y"]),
        ("from a import *\nfrom b import *\nx", []),
        ("from a import x\nfrom b import *\nx", []),
        ("from . import a\nfrom .b import c\na.x, c", []),
    ],
)
def test_names_are_followed_through_scopes(tmp_path, source, expected):
    assert names(read(tmp_path, {"main.py": source})) == expected


def test_each_import_is_a_use_even_if_unused(tmp_path):
    source = "from __future__ import division\nimport a.b, c as d\nfrom e import f\nfrom g import *"
    uses = read(tmp_path, {"main.py": source}).uses
    assert [(use.line, use.column, use.name, use.is_import) for use in uses] == [
        (2, 7, "a.b", True),
        (2, 12, "c", True),
        (3, 14, "e.f", True),
        (4, 14, "g", True),
    ]
    assert [use.name for use in uses if use.is_module] == ["a.b", "c", "g"]


def test_the_users_modules_are_not_libraries(tmp_path):
    files = {
        "run/main.py": "import random, pkg.compat, jax.numpy\nrandom.x, pkg.compat.np.y, jax.z",
        "run/random.py": "x = 1",
        "jax/example.py": "",
        "src/pkg/__init__.py": "",
        "src/pkg/json.py": "",
        "src/pkg/compat.py": "import numpy as np",
        "src/pkg/user.py": "import json\nfrom .compat import *\njson.a, np.b",
        "../above.py": "import random\nrandom.c",
    }
    code = read(tmp_path / "work", files)
    assert names(code) == ["random.c", "numpy.y", "jax.z", "json.a", "numpy.b"]


def test_calls_are_described(tmp_path):
    source = (
        "from functools import partial\nimport a\na.f(1, k=2), a.f(1, *x, 2), partial(a.f, k=1)"
    )
    calls = [use.call for use in read(tmp_path, {"main.py": source}).uses if use.name == "a.f"]
    assert calls == [CallShape(1, ("k",)), CallShape(1, (), True), CallShape(0, ("k",), True)]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("try: a.x\nexcept AttributeError: pass", True),
        ("try: pass\nexcept (OSError, ImportError): a.x", True),
        ("try: from a import x\nexcept: pass", True),
        ("try: from a import x\nexcept ImportError: raise Error('Install a.')", False),
        ("try: from a import x\nexcept ImportError: sys.exit('Install a.')", False),
        ("try: import b; a.x\nexcept ImportError: pass", False),
        ("try: import a.b; a.x\nexcept ImportError: pass", True),
        ("try: a.x\nexcept Exception: pass", False),
        ("with suppress(ImportError): from a import x", True),
        ("y = a.x if hasattr(a, 'x') else 1", True),
        ("if getattr(a, 'y', None): pass\nelse: a.x", True),
        ("hasattr(a, 'x') and a.x", True),
        ("if hasattr(value, 'shape'): a.x", False),
        ("if sys.version_info < (3, 9): a.x", True),
        ("if a.__version__ < '2': a.x", True),
        ("if TYPE_CHECKING: from a import x", True),
        ("if verbose: a.x", False),
        ("a.x = float\na.x", True),
    ],
)
def test_guards(tmp_path, source, expected):
    uses = read(tmp_path, {"main.py": f"import a\n{source}"}).uses
    assert [use.is_guarded for use in uses if use.name == "a.x"] == [expected]


def test_members_of_a_known_class_are_uses_and_the_others_are_found_on_demand(tmp_path):
    files = {
        "base.py": "import unittest\nclass Base(unittest.TestCase):\n def set(self): self.own = 1",
        "main.py": """import base, other
class A(base.Base):
    def test(self): self.equals(), self.own, self.later, value.equals, other.equals
class B(A):
    later = 1
class C(base.Base, other.Mixin):
    def test(self): self.equals()
""",
    }
    code = read(tmp_path, files)
    members = [(use.line, use.name) for use in code.uses if use.is_member]
    assert members == [(3, "unittest.TestCase.equals")]
    assert [(use.line, use.name) for use in code.members("equals")] == [
        (3, ".equals"),
        (7, ".equals"),
    ]


def test_the_call_of_a_base_classs_init_is_a_use(tmp_path):
    source = "import a\nclass C(a.B):\n def __init__(self): super().__init__(k=1)"
    use = read(tmp_path, {"main.py": source}).uses[-1]
    assert (use.name, use.is_member, use.call) == ("a.B.__init__", True, CallShape(0, ("k",)))


def test_what_cannot_be_read_is_listed_and_the_rest_is_read(tmp_path):
    files = {"old.py": "\nprint 'a'", "null.py": "\0", "a.ipynb": "{", "b.ipynb": "[]", "ok.py": ""}
    files |= {"deep.py": "-" * 9999 + "1", "coded.py": "# coding: hex"}
    read(tmp_path, files)
    (tmp_path / "binary.py").write_bytes(b"\n\n\xff")
    code = Code(tmp_path, [*files, "binary.py", "missing.py"])
    assert code.unreadable.keys() == {*files, "binary.py", "missing.py"} - {"ok.py"}
    assert "not valid Python 3 at line 2" in code.unreadable["old.py"]
