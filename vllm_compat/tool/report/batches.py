"""The plan of a fork's catch-up, in each format."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from ..history.batches import Batch, Conflict
from ..history.commits import Commit
from .escapes import printable
from .github import annotation
from .markdown import code
from .report import counted
from .text import cause
from .views import Views, table_row

_Quote = Callable[[str], str]


@dataclass
class BatchesReport(Views):
    fork: str
    upstream: str
    batches: list[Batch]
    cherry_picks: Mapping[Commit, Commit]

    @property
    def summary(self) -> str:
        if not self.batches:
            return f"The fork ({self.fork[:9]}) already has {self.upstream[:9]}. Nothing to merge."
        commits = counted(sum(len(batch.commits) for batch in self.batches), "commit")
        count, busy = len(self.batches), sum(not batch.is_clean for batch in self.batches)
        return (
            f"{commits} in {count} batch{'es' * (count != 1)}, {busy} with conflicts. "
            f"Conflicts are judged against today's fork tip, {self.fork[:9]}: "
            "plan again after resolving one."
        )

    def text(self) -> Iterator[str]:
        for number, batch in enumerate(self.batches, 1):
            yield f"Batch {number}  git merge {_tip(batch)}  {_contents(batch, printable)}"
            yield from (f"    {kind:10}{note}" for kind, note in self._notes(batch, printable))
        yield "\n" * bool(self.batches) + self.summary

    def markdown(self) -> Iterator[str]:
        yield self.summary
        if self.batches:
            yield from ("", "| Batch | Merge | Commits | Notes |", "|---|---|---|---|")
        for number, batch in enumerate(self.batches, 1):
            notes = "<br>".join(f"**{kind}** {note}" for kind, note in self._notes(batch, code))
            yield table_row((str(number), code(_tip(batch)), _contents(batch, code), notes))

    def github(self) -> Iterator[str]:
        for number, batch in enumerate(self.batches, 1):
            title = f"batch {number}: conflict"
            for each in (*batch.conflicts, *batch.returned):
                message = f"Conflicts in the merge of {_tip(batch)}. {cause(each.commit)}"
                yield annotation("error", title, printable(each.path), 1, message)
        yield self.summary

    def document(self) -> dict[str, object]:
        batches = [
            {
                "commits": [commit.hash for commit in batch.commits],
                "conflicts": sorted(each.path for each in batch.conflicts),
                "conflicts_again": sorted(each.path for each in batch.returned),
                "causes": list(map(_entry, (*batch.conflicts, *batch.returned))),
                "avoided": list(map(_entry, batch.avoided)),
                "cherry_picked": [
                    {"commit": commit.hash, "copy": copy.hash}
                    for commit, copy in self._picks(batch)
                ],
            }
            for batch in self.batches
        ]
        return {"fork": self.fork, "upstream": self.upstream, "batches": batches}

    def _picks(self, batch: Batch) -> list[tuple[Commit, Commit]]:
        return [(c, self.cherry_picks[c]) for c in batch.commits if c in self.cherry_picks]

    def _notes(self, batch: Batch, quote: _Quote) -> Iterator[tuple[str, str]]:
        kinds = {"conflict": batch.conflicts, "again": batch.returned, "avoided": batch.avoided}
        for kind, conflicts in kinds.items():
            for path, commit, gone_in in conflicts:
                since = f", from {commit.hash[:9]}" * (len(batch.commits) > 1)
                until = f", gone in {gone_in.hash[:9]}" if gone_in else ""
                yield kind, quote(path) + since + until
        for commit, copy in self._picks(batch):
            where = f"{commit.hash[:9]} is cherry-picked as {copy.hash[:9]}"
            yield "picked", f"{where}: {quote(commit.subject)}"


def _tip(batch: Batch) -> str:
    # Long enough to stay unique in a clone that keeps growing.
    return batch.commits[-1].hash[:12]


def _contents(batch: Batch, quote: _Quote) -> str:
    count = len(batch.commits)
    return quote(batch.commits[0].subject) if count == 1 else counted(count, "commit")


def _entry(conflict: Conflict) -> dict[str, object]:
    path, commit, gone_in = conflict
    return {"path": path, "commit": commit.hash, "gone_in": gone_in and gone_in.hash}
