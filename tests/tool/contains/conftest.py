import pytest

from tests.tool.contains.change import AFTER, BEFORE, TITLE
from tests.tool.histories import Histories


@pytest.fixture
def clone(tmp_path):
    """`release` parts from main just before #12, which is commit 2."""
    histories = Histories(tmp_path / "clone")
    histories.commit("main", BEFORE, "Start (#1)")
    histories.branch("release", "main")
    histories.commit("main", AFTER, f"{TITLE} (#12)")
    return histories


@pytest.fixture
def ask(cli, clone):
    def run(ref, change="#12", repo=None):
        result = cli("contains", change, ref, "--repo", repo or clone.path, "--format=json")
        (found,) = result.json["results"]
        assert result.status == (found["state"] in {"reverted", "absent"})
        return found["state"], found["commit"]

    return run


@pytest.fixture
def refusal(cli, clone):
    def run(*args, repo=None):
        result = cli("contains", "--repo", repo or clone.path, "--", *args)
        assert (result.status, result.out) == (2, "")
        assert "Traceback" not in result.err
        return result.err

    return run
