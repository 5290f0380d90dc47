from datetime import timedelta

import docutils.core
import pytest

from report.samples import FINISHED, hostile, result, run_of
from repromatrix.commands.shared.readme import check_readme, refresh_readme
from repromatrix.errors import InputError
from repromatrix.report.inject import END, RST_END, RST_START, START
from repromatrix.report.publish import publish
from repromatrix.results import FailedTests, ReproInfo


def inject(run, readme):
    refresh_readme(run, readme, readme.parent / "reports")
    return readme


def block_of(run, folder, name="README.md", markers=f"{START}\n{END}\n"):
    (folder / name).write_text(markers)
    return inject(run, folder / name).read_text()


@pytest.mark.parametrize(
    ("newline", "encoding"), [("\n", "latin-1"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16")]
)
def test_only_what_lies_between_the_markers_changes(tmp_path, newline, encoding):
    before = f"café\n```\n{START}\n{END}\n```\n{START}\n".replace("\n", newline)
    after = f"{END}{newline}last"
    readme = tmp_path / "README.md"
    readme.write_bytes(f"{before}stale{newline}{after}".encode(encoding))
    inject(run_of(result()), readme)
    text = readme.read_bytes().decode(encoding)
    assert text.startswith(before)
    assert text.endswith(after)
    assert "stale" not in text
    assert "| Python 3.11 |" in text
    assert text.count("\n") == text.count(newline)


def test_a_big_endian_file_keeps_its_text(tmp_path):
    readme, opening = tmp_path / "README.md", f"\ufeff{START}\n".encode("utf-16-be")
    readme.write_bytes(opening + END.encode("utf-16-be"))
    inject(run_of(result()), readme)
    assert readme.read_text("utf-16").startswith(f"{START}\n")
    assert "| Python 3.11 |" in readme.read_text("utf-16")


def test_injecting_twice_is_injecting_once_whatever_the_results_say(tmp_path):
    real = tmp_path / "real.md"
    real.write_text(f"{START}\n{END}\n")
    real.chmod(0o640)
    readme = tmp_path / "README.md"
    readme.symlink_to(real)
    inject(hostile(), readme)
    once = real.read_text()
    inject(hostile(), readme)
    assert "⚠️ fail" in once
    assert real.read_text() == once
    assert readme.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    "text", ["none\n", f"{START}\n", f"{END}\n{START}\n", f"{START}\n{END}\n" * 2]
)
def test_wrong_markers_are_refused_and_the_right_ones_shown(tmp_path, text):
    readme = tmp_path / "README.md"
    readme.write_text(text)
    with pytest.raises(InputError, match=f"{START}\n{END}"):
        inject(run_of(result()), readme)
    assert readme.read_text() == text


def failing(*tests, **fields):
    failures = [FailedTests(type="AssertionError", message="", tests=list(tests))]
    outcomes = {"ok": "passed"} | dict.fromkeys(tests, "failed")
    return result("fail", tests=outcomes, test_failures=failures, **fields)


def test_the_block_is_a_badge_a_table_a_line_and_a_link(tmp_path):
    run = run_of(
        result(jax="0.4.30", python="3.10", departures=["/srv/x stands in"]),
        result("not-run", jax="0.4.30", reason="/srv/y is missing"),
        result(jax="0.6.2", python="3.10", latest=["jax"]),
        failing("a", "b", jax="0.7.0", latest=["jax"]),
    )
    assert block_of(run, tmp_path).splitlines()[2:-2] == [
        "[![compatibility: 2 of 3 pass, CPU only](reports/badge.svg)](reports/compatibility.md)",
        "",
        "|  | jax 0.4.30 | jax latest |",
        "| :-- | :-- | :-- |",
        "| Python 3.10 | ✅ pass † | ✅ pass (0.6.2) |",
        "| Python 3.11 | not run | ⚠️ 2 tests failed (0.7.0) |",
        "",
        "Passes in 2 of 3 combinations tested. 1 more was not run. Nothing ran on a GPU. "
        "† Not run exactly as asked. [Full report](reports/compatibility.md)",
    ]


def test_repros_share_a_table_and_one_that_never_ran_is_in_it(tmp_path):
    results = result(repro="a"), result("not-run", repro="b"), result(repro="c")
    text = block_of(run_of(*results, repros={"c": ReproInfo(gpu_only=True)}), tmp_path)
    assert "| a, Python 3.11 | ✅ pass |\n| b, Python 3.11 | not run |\n" in text
    assert "| c, Python 3.11 | 🔵 control |" in text
    assert "Passes in 1 of 1 combination tested" in text


def test_a_library_with_no_use_for_a_gpu_hears_of_none(tmp_path):
    plain = result().model_copy(update={"cell": {"python": "3.11"}, "packages": {}, "files": {}})
    text = block_of(run_of(plain), tmp_path)
    assert "| Python 3.11 |\n| :-- |\n| ✅ pass |" in text
    assert "PU" not in text


@pytest.mark.parametrize("name", ["a_ *b* `c` |d| :e:", "- x", "1. x", ".. x", "----", "x::"])
def test_restructured_text_has_a_real_table_in_which_text_stays_text(tmp_path, name):
    documented = f"Use::\n\n    {RST_START}\n\n{RST_START}\n{RST_END}\n"
    run = run_of(result(repro=name), result(repro="other"))
    text = block_of(run, tmp_path, "README.rst", documented)
    tree = docutils.core.publish_doctree(text, settings_overrides={"halt_level": 2})
    cells = [each.astext() for each in tree.findall(docutils.nodes.entry)]
    assert cells[1:4] == ["jax 0.5.0", f"{name}, Python 3.11", "✅ pass"]
    links = [each["refuri"] for each in tree.findall(docutils.nodes.reference)]
    assert set(links) == {"reports/compatibility.md"}
    with pytest.raises(InputError, match=f"{RST_START}\n{RST_END}"):
        block_of(run, tmp_path, "README.rst")


def test_an_address_in_the_marker_is_where_the_links_lead(tmp_path):
    markers = f"<!-- repromatrix:start https://example.org/lib/ -->\n{END}\n"
    text = block_of(run_of(result()), tmp_path, markers=markers)
    assert "(https://example.org/lib/badge.svg)](https://example.org/lib/)" in text
    assert not (tmp_path / "docs").exists()
    with pytest.raises(InputError, match="Begin it with https://"):
        block_of(run_of(result()), tmp_path, markers=markers.replace("https://", ""))


def test_ignored_reports_get_a_copy_that_changes_only_with_the_outcomes(user):
    readme = user.folder / "README.md"
    user.commit(".", {".gitignore": "reports/", "README.md": f"{START}\n{END}\n"})
    inject(run_of(result(), failing("test_a", jax="0.6.0")), readme)
    user.commit(".", {})
    assert "(docs/compatibility/compatibility.md)" in readme.read_text()
    copied = user.git("docs/compatibility", "ls-files", "[a-z]*").split()
    assert copied == ["badge.svg", "compatibility.md", "recommended/bug.txt"]
    later = {"finished": FINISHED + timedelta(days=1), "seconds": 9}
    inject(run_of(result(**later), failing("test_a", jax="0.6.0", **later)), readme)
    assert user.git(".", "status", "--porcelain") == ""
    inject(run_of(result(), failing("test_b", jax="0.6.0")), readme)
    assert "test_b" in (user.folder / "docs/compatibility/compatibility.md").read_text()


def test_a_whole_report_that_the_readme_links_to_is_refreshed_whole(user):
    readme, site = user.folder / "README.md", user.folder / "my site"
    user.commit(".", {".gitignore": "reports/", "README.md": f"{START}\n{END}\n"})
    publish(run_of(result()), site)
    refresh_readme(run_of(result()), readme, site)
    inject(run_of(result("timeout")), readme)
    assert "(my%20site/badge.svg)" in readme.read_text()
    assert "timeout" in (site / "results.csv").read_text()


def test_links_that_could_not_work_are_refused_before_the_run(user):
    user.commit(".", {".gitignore": "*.svg", "README.md": f"{START}\n{END}\n"})
    with pytest.raises(InputError, match="git ignores the badge"):
        check_readme(user.folder / "README.md", user.folder / "reports")
