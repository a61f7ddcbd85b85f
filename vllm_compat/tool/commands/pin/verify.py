"""The checks that `verify` makes of a pin, and that `set` makes of a new value."""

from __future__ import annotations

from ...base.findings import Outcome
from .changelog import check_changelog
from .declared import Pin, Value
from .image_value import ImageValue
from .places import Survey
from .sites import Site, examining
from .upstream import Upstream


def verify(pin: Pin, upstream: Upstream, outcome: Outcome, *, offline: bool) -> None:
    digest = None
    with examining(outcome, pin.name):
        site = Site(outcome, pin.name, pin.declaration.document, pin.declaration.span[0])
        digest = check_value(pin, pin.value, upstream, site, offline=offline)
    with examining(outcome, pin.name):
        survey = Survey(pin)
        survey.report_gaps(outcome)
        _check_copies(survey, digest, outcome)
        check_changelog(survey, outcome)


def check_value(
    pin: Pin, value: Value, upstream: Upstream, site: Site, *, offline: bool
) -> str | None:
    """An image's digest, where it is known."""
    if value.is_placeholder:
        site.fail("placeholder", f"{value.text} is a placeholder.")
        return None
    digest = None
    if isinstance(value, ImageValue):
        if not value.tag.holds_vllm:
            site.fail("no-vllm", f"{value.text} is a base image, which holds no vLLM.")
            return None
        if offline:
            site.note("not-checked", f"Nobody was asked whether {value.text} is published.")
            digest = value.image.digest
        else:
            with examining(site.outcome, pin.name):
                digest = upstream.check_image(value, pin.registry, site)
    for change in pin.contains:
        with examining(site.outcome, pin.name):
            upstream.check_change(value, change, site)
    return digest


def _check_copies(survey: Survey, digest: str | None, outcome: Outcome) -> None:
    value = survey.pin.value
    for place in survey.copies:
        site = survey.site(outcome, place)
        if place.state == "placeholder":
            site.fail("placeholder", f"{place.text} is a placeholder.")
        elif place.state == "differs":
            site.fail("disagrees", f"{place.text} stands here, but the pin is {value.text}.")
        elif (
            digest
            and isinstance(value, ImageValue)
            and value.parts(place.text)[2] not in ("", digest)
        ):
            site.fail("digest", f"{place.text} pulls another image than {value.text}: {digest}.")
