import shutil

import pytest
from explored import Visitor, audited

import fairhear


@pytest.fixture(scope="session")
def audit(tmp_path_factory):
    return audited(tmp_path_factory.mktemp("explored"))


@pytest.fixture
def folder(audit, tmp_path):
    """A copy of the audit's results, to write in."""
    return shutil.copytree(audit[1], tmp_path / "results")


@pytest.fixture
def visit():
    running = []

    def start(results, **options):
        running.append(fairhear.explore(results, browser=False, port=0, **options))
        return Visitor(running[-1].address)

    yield start
    for each in running:
        each.close()
