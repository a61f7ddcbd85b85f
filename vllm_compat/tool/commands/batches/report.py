"""The plan of a fork's catch-up, in each format."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from operator import itemgetter

from ...base.escapes import printable
from ...git.graph import Commit
from ...report.comment import WHERE_TO_GET_IT
from ...report.github import annotation, following, one_of_each_first
from ...report.markdown import code
from ...report.report import counted
from ...report.text import cause
from ...report.views import Views, at_most, table_row
from .plan import Batch, Conflict

_MAX_IN_A_CELL = 50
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
        count, busy = len(self.batches), sum(1 for batch in self.batches if not batch.is_clean)
        return (
            f"{commits} in {count} {'batch' if count == 1 else 'batches'}, {busy} with conflicts. "
            f"Conflicts are judged against today's fork tip, {self.fork[:9]}: "
            "plan again after resolving one."
        )

    def text(self) -> Iterator[str]:
        for number, batch in enumerate(self.batches, 1):
            yield f"Batch {number}  git merge {_tip(batch)}  {_contents(batch, printable)}"
            yield from (f"    {kind:10}{note}" for kind, note in self._notes(batch, printable))
        yield f"\n{self.summary}" if self.batches else self.summary

    def markdown(self) -> Iterator[str]:
        yield self.summary
        if self.batches:
            yield from ("", "| Batch | Merge | Commits | Notes |", "|---|---|---|---|")
        is_cut = False
        for number, batch in enumerate(self.batches, 1):
            notes = [f"**{kind}** {note}" for kind, note in self._notes(batch, code)]
            cell = "<br>".join(at_most(_MAX_IN_A_CELL, notes))
            yield table_row((str(number), code(_tip(batch)), _contents(batch, code), cell))
            is_cut = is_cut or len(notes) > _MAX_IN_A_CELL
        if is_cut:
            yield f"\nA batch shows at most {_MAX_IN_A_CELL} notes. {WHERE_TO_GET_IT}"

    def github(self) -> Iterator[str]:
        conflicts = [
            (number, batch, conflict)
            for number, batch in enumerate(self.batches, 1)
            for conflict in (*batch.conflicts, *batch.returned)
        ]
        for (number, batch, conflict), others in one_of_each_first(conflicts, itemgetter(0)):
            message = f"Conflicts in the merge of {_tip(batch)}.{following(others, 'file')}"
            message += f" {cause(conflict.commit)}"
            title = f"batch {number}: conflict"
            yield annotation("error", title, conflict.path, 1, message, is_from_root=True)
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
                since = f", from {commit.hash[:9]}" if len(batch.commits) > 1 else ""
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
