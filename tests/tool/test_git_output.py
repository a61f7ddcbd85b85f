"""Each reader of git's output gives a file the same name, and git knows that name again."""

import pytest

from tests.tool.histories import Histories, text
from vllm_compat.tool.git.blobs import Blobs
from vllm_compat.tool.git.diffs import Diff
from vllm_compat.tool.git.scratch import ScratchRepository
from vllm_compat.tool.git.trees import differences, files_in
from vllm_compat.tool.sources.history import History

NAMES = ["caf\udce9", "café", "new\nline", "a\rb", "tab\there", ':a "b" \\', "*", " space "]


@pytest.mark.parametrize("name", NAMES, ids=ascii)
def test_an_odd_name_is_the_same_everywhere(tmp_path, name):
    path, moved = f"vllm/{name}.py", f":{name}"
    histories = Histories(tmp_path / "clone")
    start = histories.commit("main", {"vllm/__init__.py": "", path: text("a"), "other": "x"})
    histories.branch("upstream", "main")
    histories.branch("renamed", "main")
    histories.commit("main", {path: text("a", l3="ours"), "other": "y"})
    histories.commit("upstream", {path: text("a", l3="theirs")})
    histories.commit("renamed", {path: None, moved: text("a")})
    base, fork, upstream, renamed = map(histories.hash, (start, "main", "upstream", "renamed"))
    repository = ScratchRepository(histories.path)

    files = files_in(repository, base)
    assert set(files) == {"vllm/__init__.py", path, "other"}
    assert repository.write_trees([files]) == [repository.git("rev-parse", f"{base}^{{tree}}")]
    edits = differences(repository, [(base, base), (fork, base)], [path])
    assert list(map(list, edits)) == [[], [path]]
    assert Diff(repository, base, fork).by_new_path[path].added_lines() == {4: "ours"}
    assert Diff(repository, base, renamed).old_path_of(moved) == path
    assert repository.merge(fork, upstream).conflicts == [path]
    history = History(repository, base, fork)
    assert history.start.read(path) == text("a").encode()
    assert history.state(1).read(path) == text("a", l3="ours").encode()
    repository.close()


def test_a_missing_object_does_not_shift_those_after_it(tmp_path):
    histories = Histories(tmp_path / "clone")
    histories.commit("main", {"empty": "", "full": "1 blob 2\n"})
    repository = ScratchRepository(histories.path)
    empty, full = (version.blob for version in files_in(repository, "main").values())
    names = [empty, "1" * 40, full]

    blobs = Blobs(repository, names)

    assert repository.missing(names) == set(filter(blobs.lacks, names)) == {"1" * 40}
    assert [blobs.read(empty), blobs.read(full)] == [b"", b"1 blob 2\n"]
    assert [repository.blob(empty), repository.blob(full)] == [b"", b"1 blob 2\n"]
    repository.close()
