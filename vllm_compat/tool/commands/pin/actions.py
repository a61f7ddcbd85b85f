"""The four actions of `pin`, each of which gives a report."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from ...._errors import CompatError
from ...._project.lane_pin import release_number
from ...base.files import rewrite_all
from ...base.findings import Outcome
from ...base.progress import progress
from ...report.diffs import unified_diff
from ...report.report import counted
from . import edits as moving
from .declared import Pin, Project
from .find import Build, find
from .image_value import ImageValue, image_named
from .lane_value import LaneValue
from .places import Place, Survey
from .report import PinReport
from .sites import Site, examining
from .upstream import Upstream
from .verify import check_value, verify


class SetOptions(NamedTuple):
    entries: Sequence[str] | None
    everywhere: bool
    offline: bool
    index_url: str | None
    only_show: bool


def show(pins: Sequence[Pin], upstream: Upstream) -> PinReport:
    report = PinReport(Outcome([], []), {"pins": []})
    with progress("Reading the pins", len(pins)) as advance:
        for pin in pins:
            with examining(report.outcome, pin.name):
                _show(Survey(pin), upstream, report)
            advance(1)
    if not upstream.has_clone:
        report.summary = "A clone of vLLM, given with --repo, adds commits and dates."
    return report


def _show(survey: Survey, upstream: Upstream, report: PinReport) -> None:
    pin, value = survey.pin, survey.pin.value
    commit, date = value.commit, None
    if upstream.has_clone and value.names_a_build:
        with examining(report.outcome, pin.name):
            commit = upstream.commit_of(value)
            date = upstream.date_of(commit)
    places = [_located(p) | {"state": p.state} for p in (survey.declaration, *survey.copies)]
    identity = {"name": pin.name, "kind": value.kind, "value": value.text}
    report.fields["pins"].append(
        identity | {"commit": commit, "date": date, "contains": pin.contains, "places": places}
    )
    rows = []
    if commit:
        rows.append(f"commit {commit} of {date}" if date else f"commit {commit}")
    if pin.contains:
        rows.append(f"must contain {', '.join(pin.contains)}")
    for place in places:
        state = place["state"]
        remark = {"agrees": "", "declared": "  declared"}.get(state, f"  {state}: {place['value']}")
        rows.append(_row(place) + remark)
    report.sections.append((f"{pin.name}: {value.text}", rows))
    gaps = Outcome([], [])
    survey.report_gaps(gaps)
    report.outcome.findings.extend(gap._replace(severity="review") for gap in gaps.findings)


def verify_all(pins: Sequence[Pin], upstream: Upstream, *, offline: bool) -> PinReport:
    outcome = Outcome([], [])
    for pin in pins:
        verify(pin, upstream, outcome, offline=offline)
    summary = f"{counted(len(outcome.failures), 'problem')} in {counted(len(pins), 'pin')}"
    if outcome.incomplete or any(f.rule == "not-checked" for f in outcome.findings):
        summary += ", as far as checked"
    return PinReport(outcome, summary=f"{summary}.")


def set_value(pin: Pin, text: str, upstream: Upstream, options: SetOptions) -> PinReport:
    outcome = Outcome([], [])
    new = moving.successor(pin, _as_a_pin(pin, text, upstream))
    with progress("Reading the files", None):
        survey = Survey(pin, moving.rules_for(pin, options.entries) if options.entries else None)
    site = survey.site(outcome)
    if isinstance(new, LaneValue) and not new.is_placeholder:
        new = _looked_up(new, upstream, options, site)
    digest = check_value(pin, new, upstream, site, offline=options.offline)
    if isinstance(pin.value, ImageValue) and pin.value.image.digest and digest:
        new = ImageValue(f"{new.text.partition('@')[0]}@{digest}")
    moves = []
    if not outcome.exit_status:
        moves = moving.plan(survey, new, digest, outcome, everywhere=options.everywhere)
        if options.entries:
            site.note(
                "left", "The pin itself stays. Give the entries that moved a pin of their own."
            )
        else:
            moves = moving.declaration_move(survey, new) + moves
    fields: dict[str, Any] = {"pin": pin.name, "from": pin.value.text, "to": new.text}
    if outcome.exit_status:
        return PinReport(outcome, fields | {"changes": []}, summary="Refused. No file has changed.")
    edits = moving.edits(moves)
    if not options.only_show:
        rewrite_all(list(edits.values()))
    changes = [_located(move.place) | {"to": move.text} for move in moves]
    rows = [
        f"{_row(change)}  was {move.place.text}"
        if move.place.state in ("differs", "placeholder")
        else _row(change)
        for move, change in zip(moves, changes, strict=True)
    ]
    diffs = (unified_diff(document.name, e.was, e.content) for document, e in edits.items())
    verb = "Would change" if options.only_show else "Changed"
    return PinReport(
        outcome,
        fields | {"changes": changes},
        [(f"{pin.name}: {pin.value.text} -> {new.text}", rows)],
        f"{verb} {counted(len(moves), 'place')} in {counted(len(edits), 'file')}.",
        b"".join(diffs) if options.only_show else b"",
    )


def _as_a_pin(pin: Pin, text: str, upstream: Upstream) -> str:
    """For a lane, a branch stands for its commit, and a release keeps the `v` of the old one."""
    old = pin.value
    if not isinstance(old, LaneValue):
        return text
    if release := release_number(text):
        return f"v{release}" if old.release and old.text.startswith("v") else text
    is_a_path = os.path.exists(pin.project.config.root / text.replace("\0", "?"))
    return (upstream.has_clone and not is_a_path and upstream.repository.commit(text)) or text


def _looked_up(new: LaneValue, upstream: Upstream, options: SetOptions, site: Site) -> LaneValue:
    """Checks the value. A commit is written in full, since git cannot fetch a short one."""
    if new.commit and upstream.has_clone:
        return new.successor(upstream.commit_of(new))
    if new.release and new.text == new.build and not options.offline:
        upstream.check_release(new.release, options.index_url, site)
    elif new.build:
        site.note("not-checked", f"Nobody was asked whether {new.text} exists.")
    return new


def find_first(
    project: Project, text: str, changes: Sequence[str], upstream: Upstream
) -> PinReport:
    registry = None
    if pin := project.pins.get(text):
        if not isinstance(pin.value, ImageValue):
            raise CompatError(f"{text} is a lane. Name an image, or an image's pin.")
        image, registry, changes = pin.value.image, pin.registry, [*pin.contains, *changes]
    elif "/" in text or ":" in text:
        # A family, as the reports write it, stands for any of its builds.
        image = image_named(text.replace("<sha>", "0" * 40).replace("<version>", "0.0.0"))
    else:
        raise CompatError(f"{text!r} is no pin's name, and no image such as vllm/vllm-openai.")
    if not changes:
        raise CompatError("Name a commit or a pull request with --contains, as in '#18807'.")
    with progress("Looking up the changes", None):
        wanted = [upstream.change(change) for change in dict.fromkeys(changes)]
    search = find(image, registry, wanted, upstream)

    def described(build: Build | None) -> dict[str, str | None] | None:
        if build is None:
            return None
        names = {"image": str(build.image), "tag": build.image.tag, "commit": build.commit}
        return names | {"date": upstream.date_of(build.commit)}

    first, newest = described(search.first), described(search.newest)
    labels = " and ".join(change.label for change in wanted)
    among = f"{counted(search.published - len(search.unknown), 'build')} of {search.family}"
    if first:
        heading = str(first["image"])
        rows = [f"The first of {among} with {labels}: commit {first['commit']} of {first['date']}."]
    else:
        heading, rows = f"None of {among} has {labels}.", []
        if newest:
            rows = [f"The newest, {newest['image']}, {' and '.join(search.newest_lacks)}."]
    fields = {"family": search.family, "first": first, "newest": newest} | {
        name: getattr(search, name)
        for name in ("commits_short", "may_not_be_first", "unknown", "notes")
    }
    outcome = Outcome([], search.incomplete)
    return PinReport(outcome, fields, [(heading, rows + search.notes)], has_failed=not first)


def _located(place: Place) -> dict[str, Any]:
    line = place.document.line_of(place.span[0])
    return {"path": place.document.name, "line": line, "entry": place.entry, "value": place.text}


def _row(place: dict[str, Any]) -> str:
    where = f"{place['path']}:{place['line']}"
    return f"{where} ({place['entry']})" if place["entry"] else where
