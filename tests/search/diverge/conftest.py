import pytest

from rigs.diverging import Sides


@pytest.fixture
def sides(user, tmp_path):
    return Sides(user, tmp_path)
