"""Which disk an engine's images land on, and how much an environment takes."""

import os
import shutil
import socket
from datetime import UTC, datetime

import pytest

from repromatrix.backends.apptainer.bases import base_file
from repromatrix.backends.docker import footprint
from repromatrix.backends.footprint import base_image_size, unpacked
from repromatrix.backends.protocol import BaseSystem, BuildSpec
from repromatrix.commands.gc import gc
from repromatrix.resolve.lock import Dates, Lock, Locked

CONTAINERD_STORE = {"DriverStatus": [["driver-type", "io.containerd.snapshotter.v1"]]}


@pytest.mark.parametrize(
    ("info", "folder"),
    [
        ({"DriverStatus": [["Backing Filesystem", "extfs"]]}, "docker"),
        (CONTAINERD_STORE | {"Containerd": {"Address": "/run/containerd/containerd.sock"}}, "own"),
        (CONTAINERD_STORE, "own"),
        (
            CONTAINERD_STORE
            | {"Containerd": {"Address": "/run/user/1000/docker/containerd/containerd.sock"}},
            "docker",
        ),
        ({"Name": "another-host"}, None),
    ],
)
def test_the_engines_disk_is_where_its_images_are(tmp_path, monkeypatch, info, folder):
    for name in ("docker", "own"):
        (tmp_path / name).mkdir()
    (tmp_path / "config.toml").write_text(f'version = 2\nroot = "{tmp_path}/own"\n')
    monkeypatch.setattr(footprint, "_CONTAINERD_CONFIG", tmp_path / "config.toml")
    usual = {"Name": socket.gethostname(), "DockerRootDir": str(tmp_path / "docker")}
    disk = footprint.engine_disk(usual | info)
    assert disk.folder == (folder and tmp_path / folder)
    assert disk.check("images", 1 << 60).status == ("problem" if folder else "note")


def test_images_share_a_layer_only_if_they_share_those_below_it():
    def layers(**versions):
        packages = [
            Locked(name=name.replace("_", "-"), version=version, hashes=(), size=1000)
            for name, version in versions.items()
        ]
        lock = Lock(python="3.11", packages=packages, dates=Dates(), resolved=datetime.now(UTC))
        return footprint.layers_of(BuildSpec(BaseSystem("3.11", image="base"), lock))

    first = layers(nvidia_cudnn="1", numpy="1", flax="1")
    assert [layer.size for layer in first[1:]] == [1550, 3600, 3600]
    assert len(set(first) & set(layers(nvidia_cudnn="1", numpy="1", flax="2"))) == 3
    assert len(set(first) & set(layers(nvidia_cudnn="2", numpy="1", flax="1"))) == 1


@pytest.mark.parametrize(
    ("name", "download", "measured"),
    [("nvidia-cudnn-cu12", 536, 822), ("nvidia-nccl-cu12", 189, 254), ("jaxlib", 82, 301)],
)
def test_estimates_are_near_what_real_wheels_take(name, download, measured):
    likely, least = unpacked(Locked(name=name, version="1", hashes=(), size=download << 20))
    assert least <= measured << 20
    assert likely == pytest.approx(measured << 20, rel=0.2)


def test_only_nvidias_own_images_are_sure_to_be_large():
    tag = "12.6.3-cudnn-devel-ubuntu22.04"
    assert base_image_size(f"mirror.example/nvidia/cuda:{tag}") == (10 << 30, 6 << 30)
    assert base_image_size(f"ours/slimmed:{tag}") == (10 << 30, 0)


@pytest.mark.heavy
def test_apptainers_results_outlive_their_base(user, index, own_cache, apptainer, monkeypatch):
    user.study("")
    assert user.json("plan", "--backend=apptainer")["disk"]["total"] > 0
    pulled = base_file("pulled:earlier", own_cache / "apptainer")
    pulled.parent.mkdir(exist_ok=True)
    shutil.copy(os.environ["REPROMATRIX_BASE_IMAGE"], pulled)
    monkeypatch.setenv("REPROMATRIX_BASE_IMAGE", "pulled:earlier")
    assert user.one(backend="apptainer").outcome == "pass"
    gc(everything=True)
    assert not pulled.exists()
    assert user.one(backend="apptainer").cached
