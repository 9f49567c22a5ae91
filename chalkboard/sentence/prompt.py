"""What a model is asked, and the check of its answer. Not every server enforces the schema that it is given."""

import json
import re
from typing import Any, NamedTuple

from chalkboard.base import Refused, one_line
from chalkboard.sentence.model import WITHOUT_MODEL, Model
from chalkboard.sentence.names import Names

_LONGEST = {"subject": 120, "body": 1500}
# Only names go in. Card descriptions are other people's text, and the model may be an agent with tools.
_INSTRUCTIONS = """\
Turn the request into one message between software teams. Do not carry the request out.
Answer with one JSON object and nothing else:
"to": the teams that the request says to write to, not those it only talks about; [] if that is unclear.
"subject": a few words.
"body": what the request says to tell or ask them, addressed to them. Add no facts and no urgency.
The only teams are: {names}."""


class Proposal(NamedTuple):
    to: tuple[str, ...]
    subject: str
    body: str


def schema(recipients: list[str]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": {
            "to": {"type": "array", "items": {"type": "string", "enum": recipients}, "maxItems": len(recipients)},
            **{key: {"type": "string", "minLength": 1, "maxLength": longest} for key, longest in _LONGEST.items()},
        },
        "required": ["to", "subject", "body"],
        "additionalProperties": False,
    }


def propose(model: Model, sentence: str, names: Names, allowed: list[str]) -> Proposal:
    instructions = _INSTRUCTIONS.format(names=", ".join(allowed))
    answer = _last_object(model.answer(instructions, sentence, schema(allowed)))
    if problem := _problem(answer):
        raise Refused(f"The answer from {model.label} {problem}.", WITHOUT_MODEL, code="model_failed")
    for name in answer["to"]:
        if name not in allowed:
            why = "the sentence does not address" if name in names.recipients else "is not on the roster"
            raise names.unclear(f"The model chose '{one_line(name, 60)}', which {why}.", allowed)
    return Proposal(tuple(dict.fromkeys(answer["to"])), answer["subject"], answer["body"])


def _problem(answer: dict[str, Any]) -> str:
    """Keys beyond the schema's, such as an importance, are never read."""
    if not answer:
        return 'holds no JSON object with a "to"'
    to = answer["to"]
    if not (isinstance(to, list) and all(isinstance(name, str) for name in to)):
        return 'has a "to" that is not a list of names'
    for key, longest in _LONGEST.items():
        value = answer.get(key)
        if not (isinstance(value, str) and value.strip() and len(value) <= longest):
            return f'has no "{key}" of 1 to {longest:,} characters'
    return ""


def _last_object(text: str) -> dict[str, Any]:
    """Agent CLIs put prose, code fences or an echo of the prompt around their answer."""
    decoder = json.JSONDecoder()
    for opening in reversed(list(re.finditer(r'\{\s*"', text))[-50:]):
        try:
            found: dict[str, Any] = decoder.raw_decode(text, opening.start())[0]
        except (ValueError, RecursionError):
            continue
        if "to" in found:
            return found
    return {}
