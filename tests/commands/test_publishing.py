"""Gates, shards, exports and the nightly workflow, from real runs."""

import asyncio
import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from rigs.index import buildable_files


def verdicts(document):
    return sorted((r["repro"], *r["cell"].values(), r["outcome"]) for r in document["results"])


def test_three_shards_merged_give_the_outcomes_of_one_run(user, index):
    index.add_history("lib", ["", "1 / 0", "", "", "1 / 0"])
    user.study("import lib", {"lib": "*", "cuda": ["cpu", "12"]})
    parts = json.loads(user.cli("plan", "--format=github", "--shards=3").stdout)["include"]
    for part in parts:
        user.run(shard=part["shard"], out=f"part{part['part']}")
    files = [f"part{number}/results.json" for number in (1, 2, 3)]
    assert "2/3" in user.cli("merge", files[0], files[2]).stderr
    assert verdicts(user.json("merge", *files)) == verdicts(
        user.json("run", "--backend=venv", "--force")
    )


def test_a_shard_with_no_job_still_merges(user, index):
    user.study("pass")
    for part in (1, 2):
        user.run(shard=f"{part}/2", out=f"part{part}")
    merged = user.json("merge", "part1", "part2")
    assert ([r["outcome"] for r in merged["results"]], merged["shard"]) == (["pass"], None)


def test_logs_name_no_folder_of_the_host_even_across_the_lines_of_a_box(user, index, own_cache):
    code = """
        import os, sys
        print("│", sys.prefix[:-9], "│\\n│", sys.prefix[-9:] + "/lib", "│")
        print(os.__file__, __file__)
        """
    user.study(code)
    user.run(out="reports")
    (log,) = user.folder.glob("reports/logs/r/*.log")
    assert log.read_text() == "│ <environment>/lib │\n<python>/os.py <attempt>/repro/r.py\n"


def test_a_report_can_leave_out_the_logs_that_quote_a_repros_code(user, index):
    user.study("proprietary = 1 / 0")
    user.run(out="reports")
    assert "would be lost" in user.cli("report", "--without-logs=r", code=2).stderr
    assert "no repro 's'" in user.cli("report", "--without-logs=s", "--out=x", code=2).stderr
    user.cli("report", "--without-logs=r", "--out=public")
    for name in ("results.json", "index.html"):
        texts = [(user.folder / folder / name).read_text() for folder in ("reports", "public")]
        assert ["proprietary" in text for text in texts] == [True, False]
        assert "ZeroDivisionError" in texts[1]


def test_a_nightly_run_catches_a_new_release_that_breaks(user, index):
    index.add("lib", "1")
    user.study("import lib", {"lib": "latest"})
    flags = ("run", "--backend=venv", "--refresh")
    user.cli(*flags, "--fail-on=fail,timeout", "--out=last")
    index.add("lib", "2", code="1 / 0")
    user.cli(*flags)
    user.cli(*flags, "--fail-on=fail", code=1)
    assert "lib 1 -> 2" in user.cli(*flags, "--baseline=last/results.json", code=1).stderr


def test_what_a_repro_prints_stays_inert_and_private(user, index, monkeypatch):
    monkeypatch.setenv("WANDB_THING", "s3cr3t-Passed-On")
    monkeypatch.setenv("REPROMATRIX_INDEX", index.url.replace("//", "//ada:hunter2hunter2@"))
    index.add("lib", "1")
    code = f"""
        import os, socket, sys
        told = [os.environ["WANDB_THING"], os.environ["API_TOKEN"], "{Path.home()}/x"]
        text = "<script>alert(1)</script> | =cmd() \\x1b[31m\\x00 ada@"
        text += " ".join([socket.gethostname(), *told])
        os.write(1, text.encode() + b"\\xff\\n")
        raise ValueError(text)
        """
    user.study(
        code,
        {"lib": "1", "cuda": ["cpu", "12"]},
        pass_env="WANDB_THING",
        env={"API_TOKEN": "t0k3n-In-Study"},
    )
    printed = user.cli("run", "--backend=venv").stdout
    user.cli("export", "--backend=venv", "--only=cuda=cpu", "--out=reports/export")
    files = [path for path in (user.folder / "reports").rglob("*") if path.is_file()]
    texts = {path: path.read_text() for path in files if path.suffix not in (".png", ".crt")}
    assert len(texts) > 12
    private = [
        "s3cr3t",
        "t0k3n",
        "hunter2",
        f"{Path.home()}/",
        f"@{socket.gethostname()}",
        "\x1b",
        "\x00",
    ]
    for path, text in {**texts, "stdout": printed}.items():
        assert not [word for word in private if word in text], path
    for name in ("index.html", "compatibility.md", "junit.xml", "heatmap.svg"):
        assert "<script>alert" not in texts[user.folder / "reports" / name]


def test_an_export_holds_a_project_a_checkout_and_awkward_words(user, index, monkeypatch):
    index.add("dep", "1")
    for name, text in buildable_files("mine", "1", requires=["dep"]).items():
        user.write(f"repo/{name}", text)
    user.write("up/theirs.py", "")
    code = (
        "import mine, dep, theirs, os, sys; print(os.environ['TEXT'] == sys.argv[1], len(sys.argv))"
    )
    user.study(code, project="repo", source="up", env={"TEXT": "it's $(x)\n"}, args=["it's $(x)\n"])
    user.cli("export", "--backend=venv", "--source=up=up", "--out=bug")
    assert "is not empty" in user.cli("export", "--source=up=up", "--out=bug", code=2).stderr
    monkeypatch.setenv("UV_DEFAULT_INDEX", index.url)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    assert subprocess.check_output(["bug/run.sh"], text=True) == "True 2\n"


@pytest.mark.registry
def test_the_nightly_workflow_passes_actionlint(user, tmp_path):
    import rattler

    async def install():
        wanted = ["actionlint", "shellcheck"]
        records = await rattler.solve(
            ["conda-forge"], wanted, virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(records, tmp_path / "lint", show_progress=False)

    asyncio.run(install())
    user.cli("init", "--github")
    programs = tmp_path / "lint/bin"
    words = [
        programs / "actionlint",
        f"-shellcheck={programs}/shellcheck",
        ".github/workflows/compatibility.yml",
    ]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
