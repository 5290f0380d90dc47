"""Run the CrossQ and turbozero studies of docs/reference/repros.md for real."""

import math
import os
import shutil

import pytest

from rigs.user_folder import CHECKOUT

pytestmark = [pytest.mark.heavy, pytest.mark.registry]


def copy_study(user, name):
    # Without its stored attempts, so that everything runs.
    skip = shutil.ignore_patterns(".repromatrix")
    shutil.copytree(CHECKOUT / "repros" / name, user.folder, ignore=skip, dirs_exist_ok=True)


def run(user, repro, *words):
    return user.json("run", "--backend", "venv", "--repro", repro, *words)["results"]


def source(name):
    """The value for --source."""
    variable = f"{name.upper()}_CHECKOUT"
    if not os.environ.get(variable):
        pytest.skip(f"needs {variable}, the absolute path of a clone of {name}")
    return f"{name}={os.environ[variable]}"


@pytest.fixture
def crossq(user):
    copy_study(user, "crossq")


@pytest.fixture
def turbozero(user):
    copy_study(user, "turbozero")
    return source("turbozero")


def test_torch_conflicts_with_jax_on_both_sides_of_one_release(user, crossq):
    results = run(user, "torch-conflict", "--repro", "torch-conflict-reported")
    assert {each["cell"]["jax"]: each["outcome"] for each in results} == {
        "0.4.19": "reproduced",
        "0.4.23": "reproduced",
        "0.4.25": "reproduced",
        "0.4.26": "pass",
        "0.4.30": "reproduced",
    }
    (newest,) = (each for each in results if each["cell"]["jax"] == "0.4.30")
    assert "nvidia-cudnn-cu12" in newest["error"]["message"]


def test_key_array_needs_new_jax_and_old_sbx_and_old_flax_masks_it(user, crossq):
    results = {
        (each["cell"]["jax"], each["cell"]["sbx-rl"], each["cell"]["flax"]): each
        for each in run(user, "key-array")
    }
    assert {cell: each["outcome"] for cell, each in results.items()} == {
        ("0.4.23", "0.9.1", "0.8.2"): "pass",
        ("0.4.23", "0.10.0", "0.8.2"): "pass",
        ("0.4.24", "0.9.1", "0.8.2"): "reproduced",
        ("0.4.24", "0.10.0", "0.8.2"): "pass",
        ("0.4.24", "0.9.1", "0.7.4"): "fail",
    }
    assert "linear_util" in results["0.4.24", "0.9.1", "0.7.4"]["error"]["message"]


def test_prepare_obs_fails_on_the_scalar_alone(user, crossq):
    document = user.json("run", "--backend", "venv", "--repro", "prepare-obs")
    (result,) = document["results"]
    assert result["outcome"] == "reproduced"
    assert "shape (1,) the action is" in document["texts"][result["files"]["log"]]


def test_a_short_training_stays_finite(user, crossq):
    (result,) = run(user, "finite-actions")
    assert result["outcome"] == "pass"
    assert all(math.isfinite(float(result["metrics"][name])) for name in ("action", "critic_loss"))


def test_crossq_depends_on_the_last_batch_once_its_warm_up_ends(user, crossq):
    before, fixed = (
        run(user, "running-statistics", "--source", f"{source('crossq')}@{commit}")[0]
        for commit in ("83e6bda", "eee3636")
    )
    assert (before["outcome"], fixed["outcome"]) == ("reproduced", "pass")

    def both(metric):
        return [float(each["metrics"][metric]) for each in (before, fixed)]

    assert both("last_batch_share") == pytest.approx([1, 0.01], rel=0.02)
    assert both("shift_in_warm_up") == [0, 0]
    shift_before, shift_fixed = both("shift_after_warm_up")
    assert shift_before > 30 * shift_fixed > 0


@pytest.mark.parametrize(
    ("repro", "commit", "outcome", "reason"),
    [
        ("multinomial", "9dee483", "pass", ""),
        ("multinomial", "3460c92", "reproduced", "invalid multinomial distribution"),
        ("multinomial", "7ff797d", "fail", "illegal_visits is above 0"),
        ("multinomial", "3cd371a", "pass", ""),
        ("infinite-loss", "43e8112", "reproduced", "policy_loss is not finite"),
        ("infinite-loss", "87fd4d8", "pass", ""),
        ("pmap-epoch", "74cdb9c", "pass", ""),
    ],
)
def test_turbozero_at_a_commit(user, turbozero, repro, commit, outcome, reason):
    (result,) = run(user, repro, "--source", f"{turbozero}@{commit}")
    assert result["outcome"] == outcome
    assert reason in result["reason"]


def test_bisecting_turbozero_names_the_first_bad_commit(user, turbozero):
    answer = user.json(
        *("bisect", "--backend", "venv", "--repro", "multinomial", "--source", turbozero),
        *("--good", "9dee483", "--bad", "11a6cd2"),
    )
    assert (answer["last_good"][:7], answer["first_bad"][:7]) == ("9dee483", "3460c92")
    assert answer["exact"]
