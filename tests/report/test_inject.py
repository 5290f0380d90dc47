import pytest

from report.samples import hostile, result, run_of
from repromatrix.errors import InputError
from repromatrix.report.inject import END, START, inject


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


def test_a_big_endian_file_stays_one(tmp_path):
    readme, opening = tmp_path / "README.md", f"\ufeff{START}\n".encode("utf-16-be")
    readme.write_bytes(opening + END.encode("utf-16-be"))
    inject(run_of(result()), readme)
    assert readme.read_bytes().startswith(opening)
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
