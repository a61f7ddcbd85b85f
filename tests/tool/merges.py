"""One text describes a base, a fork and upstream, and says what `audit` finds in their merge.

`== path` starts a file. A line's first two characters may say where it stands:

    F+ U+   added by the fork, or by upstream      F- U-   removed by the fork, or by upstream
    B+ B-   added or removed by both               H+ H-   added or removed by hand, in the merge
    Fx      added by the fork, and dropped in the merge
    Fb      removed by the fork, and back after the merge
    Ux      added by upstream, and dropped in the merge

`#> severity rule word` ends each line of the merged tree that has a finding. A line that holds
only such a mark expects the finding anywhere in the file.
"""

import re
import shutil
import textwrap

from tests.trees import commit, git, write

# The trees that have a line: base, fork, upstream, merge.
_PRESENT = {
    "F+": "FM",
    "U+": "UM",
    "B+": "FUM",
    "F-": "BU",
    "B-": "B",
    "U-": "BF",
    "H+": "M",
    "H-": "BFU",
    "Fx": "F",
    "Fb": "BUM",
    "Ux": "U",
}


def trees_of(scenario):
    _, *parts = re.split(r"(?m)^== (.*)\n", textwrap.dedent(scenario))
    trees = {tree: {"vllm/__init__.py": b""} for tree in "BFUM"}
    expected = []
    for path, text in zip(parts[::2], parts[1::2], strict=True):
        for tree, files in trees.items():
            lines = []
            for line in text.rstrip().split("\n"):
                if tree not in _PRESENT.get(line[:2], tree):
                    continue
                code, *marks = (line[3:] if line[:2] in _PRESENT else line).split("#>")
                lines += [code.rstrip()] * (bool(code.strip()) or not marks)
                number = len(lines) if code.strip() else None
                expected += [(path, number, *m.strip().split(" ", 2)) for m in marks if tree == "M"]
            if lines:
                files[path] = "".join(f"{line}\n" for line in lines).encode()
    return trees, expected


def replace_files(repository, files):
    for child in repository.iterdir():
        if child.name != ".git":
            shutil.rmtree(child) if child.is_dir() else child.unlink()
    write(repository, files)


def start_merge(repository, trees):
    """Leaves the merge in progress, with its result in the work tree."""
    commit(repository, trees["B"], "base")
    git(repository, "checkout", "-qb", "upstream")
    replace_files(repository, trees["U"])
    commit(repository, message="upstream's change")
    git(repository, "checkout", "-q", "main")
    replace_files(repository, trees["F"])
    commit(repository, message="the fork's change")
    git(repository, "merge", "-q", "--no-commit", "--strategy=ours", "upstream")
    replace_files(repository, trees["M"])


def make_merge(repository, scenario):
    trees, expected = trees_of(scenario)
    start_merge(repository, trees)
    commit(repository, message="merge")
    return expected


def assert_findings(result, expected):
    assert result.status != 2, result.err
    left = result.json["findings"]
    for path, line, severity, rule, word in expected:
        matching = [
            f
            for f in left
            if (f["path"], f["severity"], f["rule"]) == (path, severity, rule)
            and line in (None, f["line"])
            and word in f"{f['message']} {f['symbol']}"
        ]
        assert matching, ((path, line, severity, rule, word), left)
        assert matching[0]["inherited"] == (word == "Inherited")
        left.remove(matching[0])
    assert not left
    assert result.status == any(each[2] != "review" for each in expected)
