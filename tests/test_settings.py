import pytest

from repromatrix import InputError
from repromatrix.settings import load_settings, parse_setting


def test_a_variable_beats_the_study_which_beats_a_borrowed_variable(user, monkeypatch):
    study = {"index": "http://study/"}
    monkeypatch.setenv("PIP_INDEX_URL", "http://pip/")
    monkeypatch.setenv("UV_DEFAULT_INDEX", "http://uv/")
    monkeypatch.setenv("REPROMATRIX_INDEX", "")
    assert (load_settings().index, load_settings(study).index) == ("http://uv/", "http://study/")
    monkeypatch.setenv("REPROMATRIX_INDEX", "http://ours/")
    assert load_settings(study).index == "http://ours/"


def test_values_are_parsed_and_a_studys_paths_start_from_its_folder(user, monkeypatch):
    monkeypatch.setenv("REPROMATRIX_DISK_BUDGET", "2G")
    monkeypatch.setenv("REPROMATRIX_SLURM_OPTIONS", "--mem=16G '--comment=a b'")
    settings = load_settings()
    assert (settings.disk_budget, settings.slurm_options) == (
        2 << 30,
        ("--mem=16G", "--comment=a b"),
    )
    bundle = user.write("study/ca.pem", "")
    assert parse_setting("ca_bundle", "ca.pem", bundle.parent) == bundle


@pytest.mark.parametrize(
    ("variable", "value", "advice"),
    [
        ("REPROMATRIX_SOURCES", "index,conda", "'conda' is not a source"),
        ("REPROMATRIX_DISK_BUDGET", "8", "Give a unit"),
        ("UV_DEFAULT_INDEX", "mirror", "must be an http or https URL"),
        ("SSL_CERT_FILE", "absent.pem", "there is no file"),
    ],
)
def test_a_bad_variable_is_named(user, monkeypatch, variable, value, advice):
    monkeypatch.setenv(variable, value)
    with pytest.raises(InputError, match=f"^the variable {variable}: .*{advice}"):
        load_settings()
