import pytest

from repromatrix.diagnosis.missing_names import MissingName
from repromatrix.search.names.source.parsing import Unclear
from repromatrix.search.names.wheel_source import has_name, library_in

CORE = "def f(a, *, seed): ...\ndef g(**options): ...\nclass C:\n    def __init__(self, size): ..."


@pytest.mark.parametrize(
    ("code", "missing", "found"),
    [
        ("x = 1", MissingName("lib", "x"), True),
        ("def h():\n    x = 1", MissingName("lib", "x"), False),
        ("", MissingName("lib.core"), True),
        ("", MissingName("lib.gone"), False),
        ("", MissingName("lib.gone", "x"), False),
        ("from .core import *", MissingName("lib", "f"), True),
        ("from .core import *", MissingName("lib", "x"), False),
        ("from lib.core import f as h", MissingName("lib", "h", keyword="seed"), True),
        ("from .core import C", MissingName("lib", "C", keyword="seed"), False),
        ("from .core import g", MissingName("lib", "g", keyword="seed"), None),
        ("from os import *", MissingName("lib", "x"), None),
        ("x = 1\ndel x", MissingName("lib", "x"), None),
        ("if TYPE_CHECKING:\n    x = 1", MissingName("lib", "x"), False),
        ("if __name__ == '__main__':\n    x = 1", MissingName("lib", "x"), None),
        ("setattr(me, name, 1)", MissingName("lib", "x"), None),
        ("def __getattr__(name): ...", MissingName("lib", "x"), None),
        ("try: from c import x\nexcept ImportError: x = 1", MissingName("lib", "x"), True),
        ("def __getattr__(n):\n if n == 'y': return 1\n raise E", MissingName("lib", "x"), False),
        ("def __getattr__(n):\n if n == 'x': return 1\n raise E", MissingName("lib", "x"), None),
        ("print 'old'", MissingName("lib", "x"), None),
    ],
)
def test_a_name_is_read_from_the_files_or_is_unclear(tmp_path, code, missing, found):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/__init__.py").write_text(code)
    (tmp_path / "lib/core.py").write_text(CORE)
    if found is None:
        with pytest.raises(Unclear):
            has_name(library_in(tmp_path), missing)
    else:
        assert has_name(library_in(tmp_path), missing) is found
