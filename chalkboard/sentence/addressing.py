"""Whom a sentence is addressed to. In doubt it refuses: misdelivered mail costs more than retyping."""

import re
from typing import NamedTuple

from chalkboard.base import Refused
from chalkboard.sentence.names import Names

_VERBS = r"tell|ask|remind|notify|inform|warn|alert|thank|ping|e-?mail|mail|message|update|contact|nudge"
_NOTE = (
    r"(?:(?:an?|the|this|another)\s+)?(?:(?:quick|short|brief|new|friendly|urgent|important|status)\s+){0,3}"
    r"(?:e-?mail|mail|message|note|memo|line|reminder|update|request|question|heads[- ]up)\b"
)
_SEND = r"send|write|drop|shoot|post|compose|draft|leave|give"
_WISH = r"(?:i|we)(?: want| need| would like|['’]d like)"
QUOTED = r"\"[^\"]*\"|“[^”]*”|'(?:[^']|'(?=\w))*'"


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE | re.DOTALL)


_COURTESY = _pattern(
    r"(?:(?:please|pls|kindly|hey|hi|ok|okay|now|just|also|urgently|urgent|quickly|go and|(?:can|could|would|will) you"
    rf"|{_WISH}(?: you)? to)[\s,:!]+)*"
)
# Each opening is followed by the recipients, and then by its closing words.
_OPENINGS = [
    (_pattern(opening), _pattern(closing))
    for opening, closing in (
        (rf"(?:{_SEND})\s+(?:out\s+)?{_NOTE}\s+(?:over\s+)?(?:to|for)\s", ""),
        (rf"(?:{_SEND}|e-?mail|mail|say)\s+(?P<said>{QUOTED})\s+to\s", ""),
        (rf"(?:{_SEND})\s+{_NOTE}\s+(?P<verb>ask|tell|remind|thank|warn|inform|notify)ing\s", ""),
        (rf"(?:(?:{_SEND})\s+{_NOTE}\s+letting|let)\s", r"\s+know\b"),
        (r"(?:say|send)\s+(?:my\s+|our\s+)?(?P<verb>thank)(?:s| you)\s+to\s", ""),
        (rf"(?:{_SEND}|e-?mail|mail|message|say|announce|report|broadcast|reach out)\s+to\s", ""),
        (r"(?P<verb>check)\s+with\s", ""),
        (rf"(?P<verb>{_VERBS})\s", ""),
        (rf"(?:{_SEND})\s", rf"(?:\s+{_NOTE})?"),
        (r"(?P<verb>have|get)\s", ""),
        (r"to[:\s]", r"(?=\s*[:,])"),
        (r"(?=@)", ""),
    )
]
_WISHING = _pattern(rf"{_WISH}\s+(?:for\s)?")
# In "I need docs to be rebuilt", the name is a thing's.
_WISHED = _pattern(r"\s+to\s+know\b|(?=\s+(?:not\s+)?to\s+(?!(?:be|get)\s))")
_JOIN = _pattern(r"\s*(?:,\s*)?(?:and\b|&|as well as\b)|(?P<comma>\s*,)|\s+(?=@)")
_FOLLOWING_VERB = _pattern(rf"\s*(?:please\b|(?:{_VERBS}|let)\s+(?:them|it|him|her)\b|(?:ask|say)\b)")
_LINK = _pattern(r"\s*(?:$|[:\"“]|(?:that|to|not|about|if|whether|for|know|with|saying|asking|telling|please|an?)\b)")
_QUALIFIED = _pattern(r"['’]s?(?!\w)|/|\s*,?\s*\(?(?:or|except|but|other than|apart from|excluding|not(?! to\b))\b")
_ANOTHER_ORDER = _pattern(rf"(?:(?:\band|\bthen|[;.])\s+(?:(?:then|also)\s+)*(?:{_VERBS}|let|copy)|\bb?cc:?)\s")


class Addressed(NamedTuple):
    to: tuple[str, ...]
    verb: str
    rest: str


def read(sentence: str, names: Names) -> Addressed | None:
    """The recipients and what is left to say, or None for a phrasing that these rules do not know."""
    start = courtesy.end() if (courtesy := _COURTESY.match(sentence)) else 0
    for opening, closing in _OPENINGS:
        if not (opened := opening.match(sentence, start)):
            continue
        if _thing_comes_first(sentence, opened, names):
            return None
        to, end = _recipients(sentence, opened.end(), names)
        if closed := closing.match(sentence, end):
            parts, rest = opened.groupdict(), sentence[closed.end() :]
            if said := parts.get("said"):
                rest = f": {said}" if not rest.strip(" .") else f": {said}{rest}"
            _refuse_second_order(rest, to, names)
            return Addressed(
                to, (parts.get("verb") or ("tell" if "know" in closing.pattern else "send")).lower(), rest.strip()
            )
    if wishing := _WISHING.match(sentence, start):
        return _wish(sentence, wishing.end(), names)
    first = names.at(sentence, start)
    if first.clear and sentence[first.end :].lstrip().startswith((":", ",")):
        to, end = _recipients(sentence, start, names)
        return Addressed(to, "tell", ":" + sentence[end:].lstrip(" :,"))
    return None


def _wish(sentence: str, start: int, names: Names) -> Addressed | None:
    """For "I need docs to rebase". Most things that are needed are not recipients."""
    try:
        to, end = _recipients(sentence, start, names)
    except Refused:
        return None
    if not (wished := _WISHED.match(sentence, end)):
        return None
    _refuse_second_order(rest := sentence[wished.end() :], to, names)
    return Addressed(to, "tell", rest.strip())


def _thing_comes_first(sentence: str, opened: re.Match[str], names: Names) -> bool:
    """As in "Send the new specs to backend", where no recipient follows the verb."""
    if not re.fullmatch(rf"(?i)(?:{_SEND}|get|have|e-?mail|mail)\s", opened[0]):
        return False
    named = names.at(sentence, opened.end())
    if named.candidates or re.match(rf"(?i)\s+{_NOTE}", sentence[named.end :]):
        return False
    return any(names.at(sentence, to.end()).clear for to in re.finditer(r"\b(?:to|with)\s", sentence))


def _recipients(sentence: str, start: int, names: Names) -> tuple[tuple[str, ...], int]:
    named = names.at(sentence, start)
    to, end, after_comma = [names.require(named)], named.end, False
    while (join := _JOIN.match(sentence, end)) and not _FOLLOWING_VERB.match(sentence, join.end()):
        named = names.at(sentence, join.end())
        if join["comma"] and not named.candidates and not _list_goes_on(sentence, named.end, names):
            break
        to.append(names.require(named))
        end, after_comma = named.end, bool(join["comma"])
    # In "Tell backend, frontend is down", the second name may begin the message.
    if _QUALIFIED.match(sentence, end) or (after_comma and not _LINK.match(sentence, end)):
        raise names.unclear(
            "It is unclear where the list of recipients ends.", [*to, *sorted(names.mentioned(sentence))]
        )
    return tuple(dict.fromkeys(to)), end


def _list_goes_on(sentence: str, position: int, names: Names) -> bool:
    if re.match(r"\s+that\b", sentence[position:]):
        return True
    join = _JOIN.match(sentence, position)
    return bool(join and names.at(sentence, join.end()).clear)


def _refuse_second_order(rest: str, to: tuple[str, ...], names: Names) -> None:
    if rest.lstrip().startswith(":"):
        return
    unquoted = re.sub(rf"(?<!\w)(?:{QUOTED})", "", rest)
    for order in _ANOTHER_ORDER.finditer(unquoted):
        other = names.at(unquoted, order.end())
        if other.clear and other.candidates[0] not in to:
            raise names.unclear(
                f"The sentence may also be meant for {other.candidates[0]}; if not, put the message after a colon.",
                [*to, *other.candidates],
            )
