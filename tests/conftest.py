import gc
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from repromatrix.secrets import door
from rigs import apptainer as sif
from rigs import engine as engines
from rigs import nvidia
from rigs.index import LoopbackIndex
from rigs.needs import need
from rigs.podman import copy_images, podman_service
from rigs.released import Release
from rigs.user_folder import UserFolder

# A test with none of these runs in memory, or on a few files.
SLOW_FIXTURES = {"user", "released", "browser"}


def pytest_configure():
    # As the command does. Otherwise a sixth of a worker's time goes to collecting garbage.
    gc.set_threshold(100_000)
    # Importing numpy starts threads that spin, and no test has work for them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Under nohup or `&`, children would inherit an ignored signal, and the tests that send it
    # would hang. A handler that does nothing protects pytest as well, and is not inherited.
    for number in (signal.SIGHUP, signal.SIGINT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        marks = {mark.name for mark in item.iter_markers()}
        if not (marks & {"docker", "registry", "heavy"} or SLOW_FIXTURES & set(item.fixturenames)):
            item.add_marker("quick")


def pytest_collection_finish():
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def shared_cache():
    folder = Path(tempfile.mkdtemp(prefix="cache"))
    yield folder
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    return Release(tmp_path_factory.mktemp("released"))


@pytest.fixture(autouse=True)
def no_secret_is_known(monkeypatch):
    """Keep one test's secrets from being hidden in the next."""
    monkeypatch.setattr(door, "_noted", door.Noted())


@pytest.fixture
def user(tmp_path, monkeypatch, shared_cache):
    for name in [name for name in os.environ if name.startswith(("REPROMATRIX_", "GITHUB_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("REPROMATRIX_SOURCES", "index,conda-forge")
    monkeypatch.setenv("REPROMATRIX_CACHE", str(shared_cache))
    # The tests' expectations are those of a host with no GPU.
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    folder = tmp_path / "user"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return UserFolder(folder)


@pytest.fixture
def own_cache(user, tmp_path, monkeypatch):
    monkeypatch.setenv("REPROMATRIX_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def index(user, monkeypatch):
    served = LoopbackIndex()
    monkeypatch.setenv("REPROMATRIX_INDEX", served.url)
    monkeypatch.setenv("REPROMATRIX_SOURCES", "index")
    yield served
    served.close()


@pytest.fixture
def stand_in_images(user, monkeypatch, request):
    # A test of the loopback index closes conda-forge, so its base must bring a Python.
    base = engines.BASE_WITH_PYTHON if "index" in request.fixturenames else engines.BASE
    monkeypatch.setenv("REPROMATRIX_BASE_IMAGE", base)
    monkeypatch.setenv("REPROMATRIX_CUDA_BASE_IMAGE", base)
    monkeypatch.setenv("REPROMATRIX_UV_IMAGE", engines.UV)
    monkeypatch.setenv("REPROMATRIX_BUILD_NETWORK", "host")


@pytest.fixture
def engine(stand_in_images):
    client = engines.connect()
    need(client, "a Docker engine")
    engines.load_stand_ins(client)
    yield client
    client.close()


@pytest.fixture
def apptainer(stand_in_images, monkeypatch):
    """Put Apptainer on PATH, and name the stand-in base as a SIF file."""
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{sif.folder_of_program()}")
    image = str(sif.base_image(os.environ["REPROMATRIX_BASE_IMAGE"]))
    monkeypatch.setenv("REPROMATRIX_BASE_IMAGE", image)
    monkeypatch.setenv("REPROMATRIX_CUDA_BASE_IMAGE", image)


@pytest.fixture(params=["venv", pytest.param("docker", marks=pytest.mark.docker)])
def backend(request):
    if request.param != "venv":
        request.getfixturevalue("engine" if request.param == "docker" else request.param)
    return request.param


@pytest.fixture(scope="session")
def running_podman():
    with podman_service() as service:
        yield service


@pytest.fixture
def podman(engine, running_podman, monkeypatch):
    """Make Podman the engine, with the stand-in images that the settings name."""
    names = {os.environ[f"REPROMATRIX_{x}_IMAGE"] for x in ("BASE", "CUDA_BASE", "UV")}
    copy_images(engine, running_podman.host, names)
    monkeypatch.setenv("DOCKER_HOST", running_podman.host)
    return running_podman


@pytest.fixture(scope="session")
def stand_in_nvml(tmp_path_factory):
    return nvidia.build_nvml(tmp_path_factory.mktemp("driver"))


@pytest.fixture
def pretend_gpus(user, monkeypatch, stand_in_nvml):
    """Have a stand-in driver list GPUs to the real pynvml. Nothing then runs on a GPU.

    Runs lock a GPU by its UUID, so a test that counts on free ones gives a `suffix` of its own.
    """

    own = []

    def pretend(*models, driver="570.86.10", suffix=None):
        listed = nvidia.list_gpus(monkeypatch, stand_in_nvml, models, driver, suffix or "abc")
        own.extend(listed if suffix else ())
        return listed

    yield pretend
    for gpu in own:
        Path(f"/tmp/repromatrix-{gpu.uuid}.lock").unlink(missing_ok=True)
