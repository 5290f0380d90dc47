from report.samples import result, run_of
from repromatrix.report.merge import merge_runs
from repromatrix.report.publish import publish
from repromatrix.report.summary import Summary

AS_INSTALLED = "packages were as installed in an existing environment."
EXISTING = run_of(result(repro="here", backend="existing", as_of=None, files={}), as_of="installed")


def test_an_existing_environment_has_no_date_and_no_install_command(tmp_path):
    publish(EXISTING, tmp_path)
    for name in ("compatibility.md", "junit.xml", "recommended/here.constraints.txt"):
        text = (tmp_path / name).read_text()
        assert f"The {AS_INSTALLED}" in text
        assert "Dependencies as of" not in text
        assert "uv pip install" not in text
    assert not (tmp_path / "recommended/here.txt").exists()


def test_a_merge_says_where_each_part_got_its_packages():
    merged = merge_runs([merge_runs([run_of(result()), EXISTING]).run, EXISTING]).run
    assert merged.as_of == "release or installed"
    summary = Summary(merged)
    assert summary.provenance.endswith(
        "Dependencies as of each cell's release date (cut-off 2025-01-24). "
        f"For 1 result, the {AS_INSTALLED}"
    )
    locked, existing = (section.recommendation for section in summary.sections)
    assert AS_INSTALLED not in locked.files["recommended/bug.txt"]
    assert "Dependencies as of" not in existing.files["recommended/here.constraints.txt"]
    assert existing.command is None
