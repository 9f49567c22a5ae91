"""A subject and a body from what follows the recipients, changing as few words as possible."""

import re
import textwrap

from chalkboard.sentence.addressing import QUOTED

_FLAGS = re.IGNORECASE | re.DOTALL
_THEM = r"(?:\s+(?:them|it|him|her))?"
_LEAD_IN = re.compile(
    rf"[\s,]*(?:(?:and\s+|(?=\w+ing\b))(?P<verb>ask|tell|remind|thank|warn|request|say)(?:ing)?{_THEM}(?![\w'’-])"
    rf"|to\s+(?P<purpose>ask|tell|remind|thank|warn)\s+them\b|to\s+say\b|(?:that|which)\s+says\b"
    rf"|(?:(?:and|to)\s+)?let(?:ting)?\s+them\s+know\b)",
    _FLAGS,
)
_BODY_FOLLOWS = r"(?:,?\s+(?:and|with)\s+(?:the\s+|a\s+)?(?:body|message|text)\b:?|,?\s+saying\b(?:\s+that\b)?:?)"
_TITLED = re.compile(
    rf"(?:with\s+(?:the\s+|a\s+)?subject(?:\s+line)?|subject|titled)\b:?\s*"
    rf"(?:(?P<quoted>{QUOTED})(?:{_BODY_FOLLOWS}|[,:.])?|(?P<bare>.+?)(?:{_BODY_FOLLOWS}|$))\s*(?P<body>.*)",
    _FLAGS,
)
_TOPIC = re.compile(rf"(?:about|regarding|of|re:)\s+(?P<topic>.+?)(?:(?:{_BODY_FOLLOWS}|:\s)\s*(?P<body>.+))?", _FLAGS)
_QUESTION = re.compile(r"(?:if|whether|when|where|why|how|what|which|who|whose)\b", _FLAGS)
_SPEAKING = ("tell", "ask", "remind", "thank", "warn", "have", "get")
_SUBJECT_WIDTH = 72


def compose(verb: str, rest: str) -> tuple[str, str]:
    """The subject and body. Both are empty if there is nothing to say."""
    # After "tell NAME", words like "request 12 failed" or "to say hello" are already the message.
    if verb not in _SPEAKING and (lead_in := _LEAD_IN.match(rest)):
        verb, rest = (lead_in["verb"] or lead_in["purpose"] or "tell").lower(), rest[lead_in.end() :]
    rest = rest.strip().lstrip(",").removeprefix("- ").lstrip("—– ")
    if verb == "thank":
        return _both(_sentence(f"Thank you {_to_you(rest)}" if rest.strip(".!") else "Thank you"))
    if re.fullmatch(r"(?i)(?:that|to|about)?[\s.,:;!?]*", rest):
        return "", ""
    if rest.startswith(":") or re.fullmatch(rf"(?:{QUOTED})\.?", rest):
        return _both(_unquoted(rest.removeprefix(":").strip()))
    if titled := _TITLED.fullmatch(rest):
        return _unquoted(titled["quoted"] or titled["bare"]), _unquoted(titled["body"])
    asking = verb in ("ask", "check", "request")
    if about := _TOPIC.fullmatch(rest):
        topic = about["topic"].rstrip(".?")
        opening = "Please tell me about" if asking else "A reminder about" if verb == "remind" else "This is about"
        return headline(topic), _sentence(_unquoted(about["body"])) if about["body"] else _sentence(
            f"{opening} {topic}"
        )
    if order := re.fullmatch(r"(?P<never>not\s+to|to\s+not)\s+(.+)|to\s+(?:please\s+)?(.+)", rest, _FLAGS):
        task = f"do not {order[2]}" if order["never"] else order[3]
        return headline(task), _sentence(f"Please {task}")
    if verb == "have":
        return headline(rest), _sentence(f"Please {rest}")
    if verb == "request" and not rest.startswith("that "):
        rest = f"for {rest}"
    if asking and rest.lower().startswith("for "):
        return headline(f"Request {rest}"), _sentence(f"I am asking {rest}")
    if asking and _QUESTION.match(rest):
        question = _to_you(rest).rstrip("?")
        return headline(f"Question: {question}"), _sentence(f"Please let me know {question}")
    return _both(_sentence(_to_you(re.sub(r"(?i)^that\s+(?!(?:is|was)\b)", "", rest))))


def headline(text: str) -> str:
    """The first sentence of `text`, short enough for a subject."""
    first = re.split(r"(?<=\w\w[.!?])\s|\n", text.strip(), maxsplit=1)[0].rstrip(".")
    lines = textwrap.wrap(first, _SUBJECT_WIDTH, break_on_hyphens=False)
    return _capitalised(lines[0] + ("…" if len(lines) > 1 else "")) if lines else ""


def _both(body: str) -> tuple[str, str]:
    return headline(body), body


def _unquoted(text: str) -> str:
    quoted = re.fullmatch(rf"({QUOTED})\.?", text)
    return quoted[1][1:-1] if quoted else text


def _to_you(text: str) -> str:
    """A pronoun that opens the clause can only mean the recipient; later ones may mean anything."""
    return re.sub(
        rf"(?i)^((?:{_QUESTION.pattern}|for)\s+)?(they|their)\b",
        lambda found: (found[1] or "") + ("you" if found[2].lower() == "they" else "your"),
        text,
    )


def _capitalised(text: str) -> str:
    """Paths and identifiers keep their case."""
    return text[0].upper() + text[1:] if re.match(r"[a-z'’]+(?:[\s,]|$)", text) else text


def _sentence(text: str) -> str:
    # A full stop after a path or an address would become part of it.
    return _capitalised(text) + ("." if re.search(r"(?:^|\s)[\w'’-]+$", text) else "")
