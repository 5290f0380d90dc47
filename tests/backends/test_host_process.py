"""What an attempt outside a container takes from its host. No GPU is used."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

import repromatrix
from repromatrix.guest import processes
from rigs.needs import need
from rigs.nvidia import compile_c
from rigs.user_folder import PYTHON

pytestmark = pytest.mark.usefixtures("index")

LOADER = """
import ctypes, json, sys
found = {}
for name in sys.argv[1:]:
    try:
        found[name] = ctypes.c_char_p.in_dll(ctypes.CDLL(name), "where").value.decode()
    except (OSError, ValueError):
        pass
print(json.dumps(found))
"""
LAYOUT = {
    "toolkit/stubs": ["libcuda.so.1"],
    "toolkit": ["libcudart.so.12", "libcudnn.so.9", "libnvvm.so.4"],
    "driver": ["libcuda.so.1", "libnvidia-ptxjitcompiler.so.1", "libcublas.so.12"],
}


@pytest.fixture
def libraries(user, monkeypatch):
    """Lay libraries out on LD_LIBRARY_PATH as a hosted notebook does, and give their names."""
    for folder, names in LAYOUT.items():
        for name in names:
            compile_c(f'char *where = "{folder}";', user.folder / folder / name, "-shared", "-fPIC")
    monkeypatch.setenv("LD_LIBRARY_PATH", ":".join(f"{user.folder}/{x}" for x in LAYOUT))
    return sorted({name for names in LAYOUT.values() for name in names})


def logs(**options):
    run = repromatrix.run(**options)
    return {result.cell["cuda"]: run.text(result, "log") for result in run.results}


@pytest.mark.parametrize("where", [{"backend": "venv"}, {"in_env": "env"}])
def test_a_cuda_cell_gets_the_drivers_libraries_and_no_others(user, libraries, pretend_gpus, where):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "env"], check=True)
    pretend_gpus(("T4", (7, 5)))
    user.study(LOADER, {"cuda": ["cpu", "12"]}, args=libraries)
    assert {cuda: json.loads(log) for cuda, log in logs(**where).items()} == {
        "cpu": {},
        "12": {"libcuda.so.1": "driver", "libnvidia-ptxjitcompiler.so.1": "driver"},
    }


def test_the_repros_own_path_comes_first_and_a_shell_gets_the_same(user, libraries, pretend_gpus):
    pretend_gpus(("T4", (7, 5)))
    user.study(LOADER, {"cuda": "12"}, env={"LD_LIBRARY_PATH": f"{user.folder}/toolkit/stubs"})
    line = "python r.py libcuda.so.1 libnvidia-ptxjitcompiler.so.1"
    seen = json.loads(user.cli("shell", "--backend=venv", "-c", line).stdout)
    assert list(seen.values()) == ["toolkit/stubs", "driver"]


@pytest.mark.parametrize("in_env", [False, True])
def test_a_python_from_a_module_finds_its_own_libraries(user, libraries, monkeypatch, in_env):
    need(sysconfig.get_config_var("Py_ENABLE_SHARED"), "a Python with a shared library")
    own = Path(*sysconfig.get_config_vars("LIBDIR", "INSTSONAME"))
    module, helper = user.folder / "module", user.folder / "toolkit/libhelper.so"
    compile_c("int nothing;", helper, "-shared", "-Wl,-soname,libhelper.so")
    main = "extern int nothing; int Py_BytesMain(int, char **);"
    main += "int main(int count, char **words) { return nothing + Py_BytesMain(count, words); }"
    python = compile_c(main, module / f"bin/python{PYTHON}", "-xnone", own, helper)
    (module / "lib").mkdir()
    shutil.copy(own, module / "lib")
    (module / f"lib/python{PYTHON}").symlink_to(sysconfig.get_path("stdlib"))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(module / "lib"), prepend=":")
    monkeypatch.setenv("PATH", str(python.parent), prepend=":")
    code = (
        f"{LOADER}\nassert not found\nassert '{module}/lib/lib' in open('/proc/self/maps').read()"
    )
    code += f"\nassert sys.base_prefix == '{module}'"
    user.study(code, {"python": sys.version.split()[0]}, args=libraries)
    result = user.one(**{"in_env": python} if in_env else {})
    assert result.outcome == "pass", result.reason


def test_memory_is_measured_through_ps_where_there_is_no_proc(monkeypatch):
    need(shutil.which("ps"), "ps")
    monkeypatch.setattr(processes, "has_proc", lambda: False)
    before = sum(processes.descendants().values())
    assert not processes.is_over(before + (200 << 20))
    code = "hoard = b'x' * (300 << 20); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["sh", "-c", f'{sys.executable} -c "{code}"; :'], **pipes) as hoarder:
        hoarder.stdout.readline()
        assert processes.is_over(before + (200 << 20))
        hoarder.communicate(b"\n")


def test_a_host_that_cannot_measure_memory_says_so(user):
    need(shutil.which("unshare") and os.geteuid() == 0, "unshare and root")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "env"], check=True)
    user.study("", memory="200M")
    hide = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /proc && exec "$@"', "-"]
    words = [*hide, sys.executable, "-m", "repromatrix", "run", "--in-env=env", "--json"]
    run = json.loads(subprocess.check_output(words))
    assert "cannot enforce `memory`" in run["texts"][run["results"][0]["files"]["log"]]


@pytest.mark.parametrize("name", ["plain", "with a space", "it's", "long" * 30])
def test_a_wheels_script_starts_the_environments_python(user, index, tmp_path, monkeypatch, name):
    monkeypatch.setenv("REPROMATRIX_CACHE", str(tmp_path / name))
    also = {
        "lib-1.0.dist-info/entry_points.txt": "[console_scripts]\nentry = lib:main\n",
        "lib-1.0.data/scripts/plain": "#!python\nimport lib\n",
        "lib-1.0.data/scripts/shell": "#!/bin/sh\nexit 0\n",
    }
    index.add("lib", "1.0", code="def main(): pass", also=also)
    user.study(None, {"lib": "1.0"}, command="entry && plain && shell")
    assert user.one().outcome == "pass"
