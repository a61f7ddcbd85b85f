"""Which builds have a change, in each format."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ...ancestry.containment import Change, Containment
from ...ancestry.effects import Effect
from ...ancestry.lineage import Trail
from ...base.escapes import printable
from ...report.github import unplaced_annotation
from ...report.markdown import code
from ...report.report import counted
from ...report.views import Views, table_row


class Answer(NamedTuple):
    ref: str
    commit: str
    containment: Containment
    trail: Trail


@dataclass
class ContainsReport(Views):
    change: Change
    answers: list[Answer]

    @property
    def summary(self) -> str:
        having = sum(1 for answer in self.answers if answer.containment.has_it)
        return f"The change is in {having} of {counted(len(self.answers), 'build')}."

    def text(self) -> Iterator[str]:
        yield from (self._heading(printable), "")
        for answer in self.answers:
            yield f"{answer.containment.state:15}{printable(answer.ref)}"
            yield from (f"{'':17}{line}" for line in self._evidence(answer, printable))
        yield from ("", self.summary)

    def markdown(self) -> Iterator[str]:
        yield from (self._heading(code), "", self.summary, "")
        yield from ("| Build | State | Shown by |", "|---|---|---|")
        for answer in self.answers:
            state = answer.containment.state
            marked = state if answer.containment.has_it else f"**{state}**"
            yield table_row((code(answer.ref), marked, "<br>".join(self._evidence(answer, code))))

    def github(self) -> Iterator[str]:
        for answer in self.answers:
            state, has_it = answer.containment.state, answer.containment.has_it
            fact = f"{printable(answer.ref)} {'has' if has_it else 'lacks'} {self.change.label}."
            message = "\n".join([fact, *self._evidence(answer, printable)])
            yield unplaced_annotation("notice" if has_it else "error", state, message)
        yield self.summary

    def document(self) -> dict[str, object]:
        results = [
            {
                "ref": answer.ref,
                "state": answer.containment.state,
                "commit": answer.containment.commit,
                "ref_commit": answer.commit,
                "history": [
                    {
                        "commit": effect.commit.hash,
                        "subject": effect.commit.subject,
                        "effect": "undoes" if effect.undoes else "applies",
                        "share": round(effect.share, 2),
                        "whole": effect.is_whole,
                    }
                    for effect in answer.trail
                ],
            }
            for answer in self.answers
        ]
        return {"change": self.change.commit, "subject": self.change.subject, "results": results}

    def _heading(self, quote: Callable[[str], str]) -> str:
        return f"Change {self.change.commit[:9]}: {quote(self.change.subject)}"

    def _evidence(self, answer: Answer, quote: Callable[[str], str]) -> Iterator[str]:
        was_undone = False
        for effect in answer.trail:
            commit = effect.commit
            if commit.hash == self.change.commit:
                yield f"landed in {commit.hash[:9]}"
                continue
            verb = "reverted" if effect.undoes else "landed again" if was_undone else "copied"
            was_undone |= effect.undoes
            yield f"{_qualified(verb, effect)} in {commit.hash[:9]}: {quote(commit.subject)}"


def _qualified(verb: str, effect: Effect) -> str:
    if effect.share == 1:
        return verb
    percent = int(effect.share * 100)
    return f"{verb} ({percent}% alike)" if effect.is_whole else f"partly {verb} ({percent}%)"
