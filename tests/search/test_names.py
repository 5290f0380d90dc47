from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.version import Version

from repromatrix.search.names.search import nearest_with_name

VERSIONS = [Version(f"0.{n}") for n in range(80)]


@settings(derandomize=True, database=None)
@given(st.integers(0, 78), st.integers(1, 79), st.booleans())
def test_the_nearest_release_is_found_on_either_side_in_few_probes(last, gap, was_removed):
    asked = []
    lacking = min(last + gap, 79) if was_removed else max(last + 1 - gap, 0)

    def has_name(version):
        asked.append(version)
        return (version.minor <= last) == was_removed

    found = nearest_with_name(VERSIONS, Version(f"0.{lacking}"), has_name)
    assert found.minor == (last if was_removed else last + 1)
    assert len(asked) == len(set(asked)) <= 16


def test_the_release_that_a_message_blames_is_asked_first():
    asked = []
    found = nearest_with_name(
        VERSIONS, Version("0.70"), lambda x: asked.append(x.minor) or x.minor < 20, "0.20"
    )
    assert (found.minor, asked) == (19, [19, 20])


def test_a_name_that_no_release_has_is_not_found():
    assert nearest_with_name(VERSIONS, Version("0.40"), lambda _: False) is None
