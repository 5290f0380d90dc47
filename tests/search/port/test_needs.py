"""The lower bounds that edits call for."""

from repromatrix.search.port.model import Rule
from repromatrix.search.port.needs import floors

REACHED = {"jax": "0.12.2", "lib": "3.0"}


def test_a_floor_is_the_first_release_with_the_name_or_else_the_one_that_was_run():
    renamed = Rule("jax.numpy.trapz", "", "jax.numpy.trapezoid")
    assert floors([renamed, Rule("lib.old", "", "lib.new")], REACHED) == {
        "jax": "0.4.26",
        "lib": "3.0",
    }
    keyword = Rule("jax.numpy.clip", "", keywords={"a_min": "min"})
    assert floors([keyword, renamed], REACHED) == {"jax": "0.12.2"}
