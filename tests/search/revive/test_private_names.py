"""What a repository takes from git or a folder never comes from the index."""

import pytest

from rigs.index import buildable_files


@pytest.fixture
def stranger(index):
    index.add("labutils", "1.0", code="new = 1")
    return lambda: [path for path in index.requests if path.startswith("files/labutils")]


@pytest.mark.parametrize(
    "listed",
    [
        ["labutils @ git+{root}/x.git", "labutils"],
        ["git+{root}/labutils.git@main", "user"],
        ["-e ../labutils", "user"],
        ["labutils @ file:///home/ada/code"],
        ["lab-tools @ git+{root}/x.git"],
    ],
)
def test_a_package_that_cannot_be_had_has_no_stand_in(repo, index, stranger, listed):
    index.add("user", "1.0", requires=["labutils"])
    repo.commit("import labutils", [text.format(root=index.root) for text in listed])
    answer = repo.revive()
    assert (answer.revived, stranger()) == (False, [])
    assert "--with" in answer.left_to_do


def test_a_package_that_conda_built_is_a_public_one(repo, stranger):
    repo.commit("import labutils", ["labutils @ file:///opt/conda/labutils_1612345678901/work"])
    assert repo.revive().packages == {"labutils": "1.0"}


def test_the_user_may_name_the_one_on_the_index(repo, index, stranger):
    repo.commit("import labutils", [f"labutils @ git+{index.root}/x.git"])
    assert repo.revive(requires=["labutils"]).packages == {"labutils": "1.0"}


def test_a_name_that_a_folder_lacks_is_not_sought_on_the_index(repo, stranger):
    files = {f"vendor/{name}": x for name, x in buildable_files("labutils", "0.1").items()}
    repo.commit("from labutils import new", ["./vendor"], **files)
    assert (repo.revive(max_attempts=2).revived, stranger()) == (False, [])


def test_an_optional_package_is_added_by_its_address(repo, stranger):
    files = {f"vendor/{name}": x for name, x in buildable_files("labutils", "0.1").items()}
    repo.commit("import labutils", **files, **{"requirements-dev.txt": "labutils @ ./vendor"})
    assert (repo.revive().packages, stranger()) == ({"labutils": "0.1"}, [])
