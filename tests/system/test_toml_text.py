import pytest

from repromatrix.errors import InputError
from repromatrix.system.toml_text import load_toml
from repromatrix.system.yaml_text import parse_yaml

DEEP = ".".join(["a", '"b"', " 'c' "] * 10)
ALIASES = f"[&a {'x' * 100_000}{', *a' * 100}]"


@pytest.mark.parametrize(
    "text",
    [f"{DEEP} = 1", f"[{DEEP}]", f"[[{DEEP}]]", f"x = {{y = 1, {DEEP} = 1}}", "x = " + "[" * 5000],
)
def test_deep_toml_is_refused(text):
    with pytest.raises(ValueError, match=r"20 parts, at line 2|nested too deeply"):
        load_toml(f"\n{text}")


@pytest.mark.parametrize(
    ("text", "problem", "line"),
    [
        (ALIASES, "expands past", 1),
        ("a: 1\nb: &b [*b]", "expands past", 2),
        ("a: b\u2028\u2028\u2028c: [\u2028 }", "not valid YAML", 1),
        ('a: "\\UFFFFFFFF"', "out of range", 1),
    ],
    ids=["aliases", "cycle", "separators", "escape"],
)
def test_bad_yaml_is_refused_with_its_line(text, problem, line):
    with pytest.raises(InputError, match=f"^a.yml:{line}: .*{problem}"):
        parse_yaml(text, "a.yml")


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("matrix.yaml", f"title: {ALIASES}", {"target": "matrix.yaml"}),
        ("env.yml", f"dependencies: {ALIASES}", {"requirements": "env.yml"}),
        ("p/pyproject.toml", f"{DEEP} = 1", {"project": "p"}),
        ("r.py", f"# /// script\n# {DEEP} = 1\n# ///\n", {}),
    ],
    ids=["study", "conda", "project", "script"],
)
def test_each_reader_refuses_what_would_expand(user, name, text, options):
    user.write("r.py", "")
    user.write(name, text)
    with pytest.raises(InputError, match=r"expands past|20 parts"):
        user.run(**{"target": "r.py"} | options)
