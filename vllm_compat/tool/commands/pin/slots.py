"""What a value is the version of, where the syntax around it says so.

Prose, a comparison and a call's argument say nothing, so a value there has no slot.
"""

from __future__ import annotations

import functools
import re
from typing import Literal, NamedTuple

from .documents import Span
from .nesting import KEY, Holder, Line, holder_of, line_at

CLAUSE = r"(?:[<>]=?|[=~!]=) *v?\d[\w.*+]*(?<!\.)"

# A quick first test. Most numbers are in prose or data, and need no further search.
_MAY_LEAD_TO_A_SLOT = re.compile(r"""[=:@/"'-]|git|ENV""")
_REQUIREMENT = re.compile(
    r"(?<![\w.$/{-])(?P<name>\w[\w.-]*)(?:\[[\w, -]*\])? *\(?"
    rf"(?P<others>(?:{CLAUSE} *, *)*)(?P<operator>===?|~=|>=) *$"
)
_WORD_OF_A_SENTENCE = re.compile(r"""(?:^|\s|(?<!\w)["'])[^\W\d_][\w-]*,? [`*(]*$""")
_INSTRUCTION = re.compile(
    r"\b(?:FROM|docker|podman|pip3?|uvx?)\b[^`]*$"
    r"|(?i:\b(?:install|needs|pins|pinned to|pull|requires|run|use)(?: the)?(?: image)?) [`*(]*$"
)
_LOCKED_PACKAGE = re.compile(r'\[\[packages?\]\]\s+name = "([\w.-]+)"\s+version = "$')
_IMAGE = re.compile(r"(?:(?<![\w.$/#:-])(?P<name>[\w./#:-]*\w)|\$\w+|\}):$")
_GIT_URL = re.compile(r"(?:://|git@)\S*?(?P<name>[\w.-]+)@$")
_DOWNLOAD = re.compile(r"(?:/archive|://wheels\.[\w.]+(?:/\w+)?)/$")
_CLONE = re.compile(r"""\bgit\b.* clone\b.* (?:-b|--branch|--revision)[ =]+["']?$""")
_CHECKOUT = re.compile(
    r"(?:\b(?:cd|WORKDIR) +(?P<entered>[^\s;&]+)[\s;&\\]+(?:RUN +)?(?:git fetch[\w -]*[\s;&\\]+)?)?"
    r"\bgit +(?:-C +(?P<named>\S+) +)?(?:checkout|switch|reset)"
    r"""(?: +(?:--detach|--hard|--quiet|-q))* +["']?$"""
)
_FALLBACK = re.compile(
    r"""\$\{(\w+):?[-=]["']?$"""
    r"""|\$\{\{ *([\w.-]+) *\|\| *'$"""
    r"""|\b(?:os\.)?(?:getenv|environ\.get)\(["'](\w+)["'], *["']$"""
)
# Poetry and Pipenv put an operator inside the quotes.
_VALUE = r"""(?:["'](?P<operator>[=~>]=|[~^])? *)?$"""
_SETTINGS = [
    re.compile(rf"""(?<![\w.$/-])(?:--)?{KEY}(?:: *\w+ +)? *[:?]?= *{_VALUE}"""),
    re.compile(
        rf"""(?:^[ \t]*(?:- +)*|\{{(?:[^{{}}]*,)? *)["']?{KEY} *:[ \t]*(?:&\w+ +)?{_VALUE}"""
    ),
    re.compile(rf"""(?:\bENV +|(?<!\S)--){KEY} +{_VALUE}"""),
]
# These keys take their meaning from a key beside them, or else from the one above them.
_GIT_NEIGHBOURS = ("repository", "repo", "repoURL", "git", "url")
_NEIGHBOURS = {
    **dict.fromkeys(("branch", "commit", "ref", "rev", "revision", "version"), _GIT_NEIGHBOURS),
    "tag": ("image", *_GIT_NEIGHBOURS),
    "newTag": ("newName", "name"),
    **dict.fromkeys(("default", "options", "value"), ("name",)),
}
_HASH_KEYS = {"digest", "hash", "hashes", "sha256"}


class Slot(NamedTuple):
    kind: Literal["package", "image", "repository", "key"]
    # Empty where the text does not tell, as in `git checkout VALUE`.
    name: str
    # A lower bound may be older than the pin on purpose.
    is_floor: bool = False
    # The value has a hash beside it, which would be wrong if only the value changed.
    is_locked: bool = False
    # Where the list begins, for an item of one.
    list_start: int | None = None
    # The value is only mentioned in a sentence.
    is_cited: bool = False


def slot_at(text: str, span: Span) -> Slot | None:
    line = line_at(text, span)
    if not _MAY_LEAD_TO_A_SLOT.search(line.before):
        return None
    slot = _in_a_command(text, line) or _in_a_setting(text, line)
    if slot and re.match(r"@sha256:|[^#]*\s--hash\b", line.after):
        return slot._replace(is_locked=True)
    return slot


def is_cited_after(before: str) -> bool:
    """As in "It was fixed in `vllm==0.28.0`", and not in "Install `vllm==0.28.0`"."""
    return _WORD_OF_A_SENTENCE.search(before) is not None and not _INSTRUCTION.search(before)


@functools.lru_cache(maxsize=256)
def uses_of(variable: str, text: str) -> list[Slot]:
    """The slots where a variable is used. A use inside a longer word is a key with no name."""
    name = re.escape(variable)
    use = rf"v?\$(?:{name}\b|[{{(]+ *(?:env\.|matrix\.|inputs\.)?{name}(?::-[^}}\n]*)? *[}})]+)"
    uses = []
    for match in re.finditer(use, text):
        if slot := slot_at(text, match.span()):
            uses.append(slot)
        elif re.match(r"[\w/@-]", text[match.start() - 1 : match.start()]):
            uses.append(Slot("key", ""))
    return uses


def _in_a_command(text: str, line: Line) -> Slot | None:
    before = line.before
    if requirement := _REQUIREMENT.search(before):
        is_floor = requirement["operator"] == ">="
        if is_floor and not _is_a_dependency(requirement, line):
            return None
        is_cited = is_cited_after(before[: requirement.start()])
        return Slot("package", requirement["name"], is_floor, is_cited=is_cited)
    if before.endswith("@") and (url := _GIT_URL.search(before)):
        return Slot("repository", url["name"])
    if before.endswith(":") and (image := _IMAGE.search(before)):
        return Slot("image", image["name"] or "", is_cited=is_cited_after(before[: image.start()]))
    if _DOWNLOAD.search(before):
        return Slot("repository", "")
    if "git" not in before:
        return None
    command = re.split("[;&|`]", before)[-1]
    if _CLONE.search(command):
        whole = f"{command} {re.split('[;&|`#]', line.after)[0]}"
        url = re.search(r"""(?:://|git@)[^\s"']+|\$\{?VLLM_(?:GIT_)?(?:REPO|URL)\w*""", whole)
        return Slot("repository", re.sub(r"^\$.*", "vllm", url[0]) if url else "")
    if checkout := _CHECKOUT.search(text, max(line.start - 400, 0), line.start):
        return Slot("repository", (checkout["named"] or checkout["entered"] or "").strip("\"'"))
    return None


def _is_a_dependency(floor: re.Match[str], line: Line) -> bool:
    """False in a sentence or a guard, where `vllm>=0.28.0` only says when something began."""
    if floor["others"] or re.match(rf" *, *{CLAUSE}", line.after):
        return True
    before = line.before[: floor.start()]
    if re.search(r"\b(?:pip3? install|uv add)\b[^`]*$", before):
        return True
    stands_alone = re.search(r"""^\s*(?:- +)?$|(?<!\w\()["']$""", before)
    ends = re.match(r"""\)?\s*(?:["';#]|$)""", line.after)
    return bool(stands_alone and ends and floor["name"].islower())


def _in_a_setting(text: str, line: Line) -> Slot | None:
    if locked := _LOCKED_PACKAGE.search(text, max(line.start - 200, 0), line.start):
        following = re.compile(r"\[\[packages?\]\]").search(text, line.start)
        table = text[line.start : following.start() if following else None]
        return Slot("package", locked[1], is_locked="sha256" in table)
    if fallback := _FALLBACK.search(line.before):
        key = next(filter(None, fallback.groups()))
        outer = slot_at(text, (line.start - len(fallback[0]), line.end))
        return outer if outer and "vllm" not in key.lower() else Slot("key", key)
    if _is_an_argument(line):
        return None
    setting = next(filter(None, (form.search(line.before) for form in _SETTINGS)), None)
    if setting is None:
        holder = holder_of(text, line, is_item=True)
        outer = _slot_of(holder, text)
        return outer and outer._replace(list_start=holder.start)
    slot = _with_its_neighbours(setting["key"], text, line)
    if setting["operator"] and slot.kind == "key":
        return Slot("package", slot.name, setting["operator"] == ">=", slot.is_locked)
    return slot


def _is_an_argument(line: Line) -> bool:
    """As in `skip_on(vllm="0.28.0")`, also where each argument has a line of its own."""
    has_its_line = re.fullmatch(r"""\s*\w+=["']""", line.before) and line.after[1:2] == ","
    return bool(has_its_line or re.search(r"\w\([^(){]*$", line.before))


def _with_its_neighbours(key: str, text: str, line: Line) -> Slot:
    if key not in _NEIGHBOURS:
        return Slot("key", key)
    holder = holder_of(text, line, is_item=False)
    is_locked = any(name in _HASH_KEYS and value for name, value in holder.settings.items())
    for neighbour in _NEIGHBOURS[key]:
        if (name := holder.settings.get(neighbour)) is None:
            continue
        if key == "version":
            # A `version` beside a repository may be the version of a Helm chart called vllm.
            return Slot("key", key)
        if key in ("tag", "newTag") and "://" not in name:
            return Slot("image", name, is_locked=is_locked)
        return Slot("key" if neighbour == "name" else "repository", name, is_locked=is_locked)
    outer = _slot_of(holder, text)
    if outer and outer.kind == "key" and "vllm" in outer.name.lower():
        return Slot("key", outer.name, is_locked=is_locked)
    return Slot("key", key, is_locked=is_locked)


def _slot_of(holder: Holder, text: str) -> Slot | None:
    if holder.start is None:
        return None
    return _in_a_setting(text, line_at(text, (holder.start, holder.start)))
