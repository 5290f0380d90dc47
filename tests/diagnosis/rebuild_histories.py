"""Make the files in diagnosis/histories/ again, from the published releases.

    python tests/diagnosis/rebuild_histories.py [PACKAGE ...]

This needs the package index, some minutes, and each Python in PYTHONS on PATH.
"""

import ast
import io
import json
import subprocess
import sys
import tarfile
import tempfile
import textwrap
import warnings
import zipfile
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import pypi_simple
from packaging.version import Version
from uv import find_uv_bin

from repromatrix.diagnosis import distributions
from repromatrix.settings import load_settings

FOLDER = Path(distributions.__file__).with_name("histories")
PYTHONS = [f"3.{minor}" for minor in range(6, 14)]
# These are read, from the release named on. For all but jax, only each `__init__.py` is.
READ = {"jax": "0.2.0", "flax": "0.3.0", "optax": "0.0.6", "huggingface-hub": "0.5.0"}
# These make their names as they are imported, so the first release of each series is run.
IMPORTED = {
    "numpy": ("1.17.3", ". char exceptions dtypes fft lib linalg ma random strings testing typing"),
    "scipy": (
        "1.4.0",
        ". fft integrate interpolate linalg misc ndimage optimize signal sparse sparse.linalg "
        "spatial special stats",
    ),
}
# What these hold depends on the platform, or importing them does something.
SKIPPED = {"antigravity", "this", "idlelib", "os", "posix", "signal", "socket", "errno", "mmap"}
SKIPPED |= {"fcntl", "termios", "resource", "select", "ssl", "curses", "stat", "syslog", "sys"}
SKIPPED |= {"tkinter", "turtle", "turtledemo", "readline", "nis", "token", "symbol", "opcode"}
ASK = """
import importlib, json, sys, types
found = {}
for name, wanted in json.load(sys.stdin).items():
    try:
        module = importlib.import_module(name)
    except Exception as error:
        if isinstance(error, ImportError) and error.name in (name, name.partition(".")[0]):
            continue
        found[name] = None
        continue
    listed = wanted or getattr(module, "__all__", None) or [
        x for x, value in vars(module).items()
        if not isinstance(value, types.ModuleType)
        and str(getattr(value, "__module__", name)).strip("_").startswith(name.partition(".")[0])
    ]
    found[name] = [x for x in listed if x[0] != "_" and hasattr(module, x)]
print(json.dumps(found))
"""


def releases(client, package, oldest):
    """Return each release's files, in order."""
    files = defaultdict(list)
    for file in client.get_project_page(package).packages:
        version = Version(file.version)
        if version >= Version(oldest) and not (version.is_prerelease or file.is_yanked):
            files[version].append(file)
    return dict(sorted(files.items()))


def first_of_each_series(files):
    firsts = {version.release[:2]: version for version in reversed(files)}
    return {version: files[version] for version in sorted(firsts.values())}


def sources(client, files):
    file = min(files, key=lambda each: each.package_type != "wheel")
    data = io.BytesIO(client.s.get(file.url, timeout=120).content)
    if file.package_type == "wheel":
        wheel = zipfile.ZipFile(data)
        return {path: wheel.read(path) for path in wheel.namelist() if path.endswith(".py")}
    with tarfile.open(fileobj=data) as archive:
        return {
            each.name.partition("/")[2].removeprefix("src/"): archive.extractfile(each).read()
            for each in archive
            if each.name.endswith(".py")
        }


def names_in(block, top):
    """Return the names that some statements leave set, or None if their text does not tell."""
    names, deprecated = set(), {}
    pending = list(reversed(block))
    while pending:
        match pending.pop():
            case ast.ImportFrom(names=[ast.alias(name="*")]):
                return None
            case ast.ImportFrom(module=module, level=level, names=aliases):
                is_own = level or module.startswith(top)
                names |= {x.asname or x.name for x in aliases if is_own or x.asname == x.name}
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                names.add(name)
            case ast.Assign([ast.Name("_deprecations")], ast.Dict(keys, values)) | ast.AnnAssign(
                ast.Name("_deprecations"), _, ast.Dict(keys, values)
            ):
                # jax lists a message and a value for each, and the value is None once it is gone.
                for key, value in zip(keys, values, strict=True):
                    if not (isinstance(key, ast.Constant) and isinstance(value, ast.Tuple)):
                        return None
                    deprecated[key.value] = ast.unparse(value.elts[1]) != "None"
            case ast.Assign(targets=targets):
                nodes = (node for target in targets for node in ast.walk(target))
                names |= {x.id for x in nodes if isinstance(getattr(x, "id", None), str)}
            case ast.AnnAssign(target=ast.Name(name)):
                names.add(name)
            case ast.Delete(targets=targets):
                names -= set(map(ast.unparse, targets))
            case ast.If(body=body, orelse=rest) | ast.Try(body=body, orelse=rest):
                pending += reversed([*body, *rest])
    return {x for x in {*names, *deprecated} if x[0] != "_" and deprecated.get(x, True)}


def read(client, package):
    top, files = package.replace("-", "_"), releases(client, package, READ[package])
    found = {}
    for version in first_of_each_series(files) if package == "huggingface-hub" else files:
        modules = found[str(version)] = {}
        for path, source in sources(client, files[version]).items():
            module = path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
            if not path.startswith(f"{top}/") or "test" in module.replace("test_util", ""):
                continue
            is_read = "._" not in module and (package == "jax" or path.endswith("__init__.py"))
            modules[module] = None
            with suppress(SyntaxError):  # it may be written for a later Python
                modules[module] = names_in(ast.parse(source).body, top) if is_read else None
            for count in range(1, module.count(".") + 1):  # a folder may have no `__init__.py`
                modules.setdefault(module.rsplit(".", count)[0], None)
    return found


def imported(pythons, modules):
    """Ask for every release's names in each, since `dir` leaves out those that are deprecated."""

    def ask(python, wanted):
        command = [python, "-I", "-W", "ignore", "-c", ASK]
        answer = subprocess.check_output(command, input=json.dumps(wanted), text=True)
        return json.loads(answer.splitlines()[-1])

    listed = [ask(python, dict.fromkeys(modules)) for python in pythons.values()]
    every = {x: sorted({name for each in listed for name in each.get(x) or ()}) for x in modules}
    return {version: ask(python, every) for version, python in pythons.items()}


def installed(client, package, scratch):
    pythons, uv = {}, find_uv_bin()
    files = first_of_each_series(releases(client, package, IMPORTED[package][0]))
    for version, offered in files.items():
        wheels = " ".join(x.filename for x in offered if "manylinux" in x.filename)
        python = next(x for x in PYTHONS[2:] if f"-cp{x.replace('.', '')}-" in wheels)
        folder = Path(scratch, str(version))
        subprocess.run([uv, "venv", "-q", "-p", f"python{python}", folder], check=True)
        install = ["pip", "install", "-q", "--only-binary=:all:", "-p", folder]
        # An old scipy does not say which numpy is too new for it.
        beside = ["numpy<1.20"] if package == "scipy" and version < Version("1.7") else []
        subprocess.run([uv, *install, f"{package}=={version}", *beside], check=True)
        pythons[f"{version.major}.{version.minor}"] = folder / "bin/python"
    return pythons


def span(versions, answers):
    """Return the range that has a name, if it is one run of releases with known ends."""
    having = [at for at, answer in enumerate(answers) if answer]
    first, after = having[0], having[-1] + 1
    if False in answers[first:after] or None in answers[:first][-1:] + answers[after:]:
        return ""
    ends = [f">={versions[first]}" if first else ""]
    ends += [f"<{version}" for version in versions[after : after + 1]]
    return ",".join(filter(None, ends))


def history(found):
    """Return, for each module and range, the names that only that range has."""

    def has(modules, module, name):
        if f"{module}.{name}".lstrip(".") in modules:
            return True
        names = modules.get(module, ())
        return None if names is None else name in names

    every = {tuple(x.rpartition(".")[::2]) for modules in found.values() for x in modules}
    every |= {(x, name) for each in found.values() for x in each for name in each[x] or ()}
    table = defaultdict(lambda: defaultdict(list))
    for module, name in sorted(every):
        answers = [has(modules, module, name) for modules in found.values()]
        comes_with_module = answers == [module in modules for modules in found.values()]
        if not comes_with_module and (ranges := span(list(found), answers)):
            table[module][ranges].append(name)
    return table


def write(package, found):
    first, *_, last = found
    lines = [f"# Made by tests/diagnosis/rebuild_histories.py from {package} {first} to {last}."]
    for module, spans in history(found).items():
        lines.append(f'"{module}":')
        for ranges, names in sorted(spans.items()):
            entry = f'"{ranges}": "{" ".join(names)}"'
            lines += textwrap.wrap(
                entry, 100, initial_indent="  ", subsequent_indent="    ", break_long_words=False
            )
    (FOLDER / f"{package}.yaml").write_text("\n".join(lines) + "\n")
    print(f"{package}: {len(found)} releases, {len(lines)} lines", flush=True)


def main():
    warnings.simplefilter("ignore")
    client = pypi_simple.PyPISimple(load_settings().index or pypi_simple.PYPI_SIMPLE_ENDPOINT)
    for package in sys.argv[1:] or ["python", *READ, *IMPORTED]:
        if package == "python":
            modules = {x for x in distributions.STANDARD_LIBRARY - SKIPPED if x[0] != "_"}
            modules |= {"importlib.metadata", "importlib.resources", "collections.abc"}
            write(package, imported({x: f"python{x}" for x in PYTHONS}, modules))
        elif package in READ:
            write(package, read(client, package))
        else:
            modules = [f"{package}.{x}".rstrip(".") for x in IMPORTED[package][1].split()]
            with tempfile.TemporaryDirectory() as scratch:
                write(package, imported(installed(client, package, scratch), modules))


if __name__ == "__main__":
    main()
