import pytest

from repromatrix.diagnosis.frames import caller_in
from repromatrix.diagnosis.missing_names import MissingName, installed_modules_in, missing_name
from repromatrix.results import Failure

LOG = """Traceback (most recent call last):
  File "train.py", line 1, in <module>
  File "/env/lib/python3.10/site-packages/sklearn/datasets/__init__.py", line 157, in __getattr__
"""


@pytest.mark.parametrize(
    ("kind", "message", "expected"),
    [
        ("ModuleNotFoundError", "No module named 'a.b'", MissingName("a.b")),
        ("ExitStatus", "exit code 1: /bin/python: No module named nose", MissingName("nose")),
        ("ImportError", "cannot import name 'c' from 'a.b' (/x.py)", MissingName("a.b", "c")),
        ("AttributeError", "module 'numpy' has no attribute 'int'.\n", MissingName("numpy", "int")),
        (
            "AttributeError",
            "jax.tree_map was removed in JAX v0.6.0: use jax.tree.map",
            MissingName("jax", "tree_map", "0.6.0"),
        ),
        (
            "AttributeError",
            "`np.float_` was removed in the NumPy 2.0 release.",
            MissingName("numpy", "float_", "2.0"),
        ),
        (
            "ImportError",
            "\n`load_boston` has been removed from scikit-learn since version 1.2.",
            MissingName("sklearn.datasets", "load_boston", "1.2"),
        ),
        ("ImportError", "cannot import name 'c' from partially initialized module 'a'", None),
        ("AttributeError", "'Env' object has no attribute 'seed'", None),
        (
            "AttributeError",
            "a.b.c was deprecated in A v0.5.0 and removed in A v0.7.0. Use a.d.",
            MissingName("a.b", "c", "0.7.0"),
        ),
        (
            "ImportError",
            "The a.b module was deprecated in 1.2. It was removed in version 2.0.",
            MissingName("a", "b", "2.0"),
        ),
        ("AttributeError", "a.b has been removed; deprecated in 1.2", MissingName("a", "b")),
        ("NotImplementedError", "a.b was removed in 3.1", MissingName("a", "b", "3.1")),
        ("AttributeError", "a.b is deprecated, and will be removed in 3.1", None),
        ("OSError", "data.csv was deleted", None),
        ("RuntimeError", "Array has been deleted.", None),
    ],
)
def test_what_is_missing(kind, message, expected):
    assert missing_name(Failure(type=kind, message=message), LOG) == expected


def test_only_the_last_tracebacks_libraries_count():
    earlier = LOG.replace("sklearn/datasets/__init__", "other") + "ValueError\n"
    assert installed_modules_in(earlier + LOG) == ["sklearn.datasets"]


def frame(path, source):
    return f'  File "{path}", line 1, in f\n    {source}\n'


SCRIPT = frame("/work/fit.py", "lib.Model(depth=1)")
LIBRARY = "/env/site-packages/lib/core.py"
RUNNER = frame("/env/site-packages/click/core.py", "return callback()")


@pytest.mark.parametrize(
    ("frames", "caller"),
    [
        (SCRIPT + frame(LIBRARY, "return f(*args, **kwargs)"), "fit.py"),
        (SCRIPT + frame(LIBRARY, "super().__init__(**options)"), "fit.py"),
        (frame("fit.py", "lib.Model(") + frame(LIBRARY, "return f(*args, **kw)"), "fit.py"),
        (RUNNER + frame("<string>", ""), "The code"),
        (
            f"{LIBRARY}:9: in run\n    go()\n>   Model(depth=1)\n\ntest_a.py:3: TypeError",
            "test_a.py",
        ),
        (
            f"Cell In[1], line 1\n--> 1 f(depth=1)\n\nFile {LIBRARY}:9, in g\n--> 9 f(**k)",
            "The code",
        ),
        (SCRIPT + frame(LIBRARY, "Layer(depth=depth, **options)"), "lib"),
        (frame("fit.py", "lib.run()") + frame(LIBRARY, "Layer(**defaults)"), "lib"),
    ],
)
def test_a_keyword_is_blamed_on_the_code_that_wrote_it(frames, caller):
    assert caller_in(frames, None, "depth").name == caller


@pytest.mark.parametrize(
    ("function", "source", "called"),
    [
        ("Client.__init__", "webkit.Client(proxies=x)", "webkit.Client"),
        ("__init__", "webkit.Client(proxies=x)", "webkit.Client"),
        ("Client.__init__", "import webkit as w; w.Client(proxies=x)", "webkit.Client"),
        ("Client.__init__", "from web.kit import a, Client; Client(proxies=x)", "web.kit.Client"),
        ("get", "import webkit; webkit.get(proxies=x)", "webkit.get"),
        ("get", "session.get(proxies=x)", None),
        ("Client.get", "session.get(proxies=x)", None),
        ("Client.__init__", "self.Client(proxies=x)", None),
    ],
)
def test_the_source_tells_whose_function_refused_a_keyword(function, source, called):
    message = f"{function}() got an unexpected keyword argument 'proxies'"
    found = missing_name(Failure(type="TypeError", message=message), frame("fit.py", source))
    assert (found and found.dotted) == called
