"""Mail from a sentence in plain language."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from chalkboard.base import Refused, do, one_line, quote
from chalkboard.base import hints as hints
from chalkboard.sentence import addressing, prompt, wording
from chalkboard.sentence.model import Model
from chalkboard.sentence.names import Names

LONGEST_SENTENCE = 4000

# A leading tag would file an issue or raise the importance, and `Receipt:` would settle someone's message.
_POWERS = re.compile(r"(?:[\W_]*?(?:\[\s*(?:urgent|ticket|issue)\s*\]|(?:urgent|receipt)\s*:)[\s:-]*)+", re.IGNORECASE)
_HASTE = re.compile(r"(?<!not )\b(?:urgent(?:ly)?|asap|immediately|emergency)\b", re.IGNORECASE)
_THIRD_PERSON = re.compile(r"\b(?:they|them|their)\b", re.IGNORECASE)


class Reading(NamedTuple):
    to: tuple[str, ...]
    subject: str
    body: str
    tag_removed: bool
    sounds_urgent: bool


def interpret(sentence: str, recipients: Mapping[str, str], model: Model | None = None) -> Reading:
    """Read `sentence` with `model`, or by rules. `recipients` maps each name on the roster to its address or group."""
    if len(sentence) > LONGEST_SENTENCE:
        raise Refused(
            f"The sentence has {len(sentence):,} characters; the limit is {LONGEST_SENTENCE:,}.",
            "For long text, run: " + do("mail send", "TO", "SUBJECT", body_file="FILE"),
            code="too_large",
        )
    sentence, names = sentence.strip(), Names(recipients)
    addressed = addressing.read(sentence, names)
    to, subject, body = _by_model(sentence, addressed, names, model) if model else _by_rules(sentence, addressed, names)
    subject = one_line(" ".join(subject.split()))
    tags = _POWERS.match(subject)
    subject = subject[tags.end() :] if tags else subject
    if not subject:
        raise Refused(
            f"The sentence does not say what to tell {', '.join(to)}.",
            f'Nothing was sent. Write it like "Tell {to[0]} that ...".',
            code="nothing_to_say",
        )
    return Reading(to, subject, body, bool(tags), bool(_HASTE.search(sentence)))


def _by_rules(sentence: str, addressed: addressing.Addressed | None, names: Names) -> prompt.Proposal:
    if not addressed:
        cause = "The built-in rules cannot tell whom this sentence is for."
        raise names.unclear(cause, sorted(names.mentioned(sentence)))
    subject, body = wording.compose(addressed.verb, addressed.rest)
    # "Their branch" may be the recipient's or someone else's, which only the whole sentence shows.
    if _THIRD_PERSON.search(body) and not addressed.rest.startswith(":"):
        body = _with_source(body, sentence)
    return prompt.Proposal(addressed.to, subject, body)


def _by_model(sentence: str, addressed: addressing.Addressed | None, names: Names, model: Model) -> prompt.Proposal:
    # Offered the whole roster, a small model writes to most of it, even for a sentence that names none of it.
    allowed = list(addressed.to) if addressed else sorted(names.mentioned(sentence))
    if not allowed:
        raise names.unclear("The sentence names nobody on the roster.")
    proposal = prompt.propose(model, sentence, names, allowed)
    to = addressed.to if addressed else proposal.to
    if not to:
        raise names.unclear("The model cannot tell whom this sentence is for.", allowed)
    return prompt.Proposal(to, proposal.subject, _with_source(proposal.body, sentence, " by a model"))


def _with_source(body: str, sentence: str, writer: str = "") -> str:
    return f"{body.strip()}\n\nWritten{writer} from this request:\n\n{quote(sentence)}\n"
