"""Keeps credentials out of a history that everyone can read and nobody can quietly edit."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from chalkboard.base import Hint, Refused, tip

# What may lie between a key's BEGIN line and its first bytes: line ends (real, or escaped as in JSON), quoting,
# and PEM's encryption headers. A BEGIN line that is only mentioned is followed by prose instead.
_GAP = r"(?:\\{1,2}[rn]|[\s>\"'+,#*|-]|(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]{0,100}+){0,200}+"
_KEY_BYTES = r"(?:[A-Za-z0-9+/=]{16}|[^\n]{0,80}+(?:\n[^\n]{0,80}+){0,3}?\n[\s>]{0,20}-----END )"

# Name, text that every match holds, pattern. The text spares ordinary mail the cost of compiling the patterns.
_SHAPES = (
    ("a private key", "PRIVATE KEY", rf"BEGIN [A-Z0-9 ]{{0,20}}PRIVATE KEY(?: BLOCK)? ?-{{4,5}}{_GAP}{_KEY_BYTES}"),
    ("a PuTTY private key", "Private-Lines:", r"Private-Lines: \d+\s+[A-Za-z0-9+/]{16}"),
    ("an age private key", "AGE-SECRET-KEY-", r"AGE-SECRET-KEY-(?:PQ-)?1[0-9A-Z]{58}"),
    *(("a GitHub token", f"gh{kind}_", rf"gh{kind}_[A-Za-z0-9]{{36}}") for kind in "pousr"),
    ("a GitHub token", "github_pat_", r"github_pat_\w{60}"),
    ("a GitLab token", "glpat-", r"glpat-[\w-]{20}"),
    *(("an AWS access key", prefix, rf"{prefix}[A-Z0-9]{{16}}\b") for prefix in ("AKIA", "ASIA")),
    ("an AWS secret key", "secret_access_key", r"aws_secret_access_key[\"' :=]{1,6}[A-Za-z0-9+/]{40}"),
    ("an AWS secret key", "SECRET_ACCESS_KEY", r"AWS_SECRET_ACCESS_KEY[\"' :=]{1,6}[A-Za-z0-9+/]{40}"),
    ("an Azure storage key", "AccountKey=", r"AccountKey=[A-Za-z0-9+/]{86}=="),
    ("a Google API key", "AIza", r"AIza[\w-]{35}"),
    ("a Google OAuth secret", "GOCSPX-", r"GOCSPX-[\w-]{28}"),
    ("an Anthropic key", "sk-ant-", r"sk-ant-[a-z]{2,8}\d\d-[\w-]{32}"),
    ("an OpenAI key", "sk-", r"sk-(?:(?:proj|svcacct|admin)-[\w-]{40}|[A-Za-z0-9]{48}\b)"),
    ("a Hugging Face token", "hf_", r"hf_[A-Za-z0-9]{34}\b"),
    ("a Slack token", "xox", r"xox[abeprs]-\d[A-Za-z0-9-]{20}"),
    ("a Slack webhook", "hooks.slack.com", r"hooks\.slack\.com/services/T\w{8,12}/B\w{8,12}/\w{24}"),
    ("a Stripe key", "k_live_", r"[sr]k_live_[A-Za-z0-9]{24}"),
    ("an npm token", "npm_", r"npm_[A-Za-z0-9]{36}\b"),
    ("a PyPI token", "pypi-AgE", r"pypi-AgE[\w-]{50}"),
    ("a SendGrid key", "SG.", r"SG\.[\w-]{22}\.[\w-]{43}"),
)
_LEAD = 30  # no match starts further than this before its text
# A token starts a word, or follows an escaped line end. Inside a run of base 64 its prefix is chance.
_START = r"(?<![A-Za-z0-9+])|(?<=\\[nrt])"


class Secret(NamedTuple):
    kind: str
    line: int


def _matches(text: str) -> Iterator[tuple[int, str]]:
    for kind, marker, pattern in _SHAPES:
        # In a long text, one character is found, or missed, many times sooner than a word.
        if (len(text) > 1000 and not all(map(text.__contains__, marker))) or (position := text.find(marker)) < 0:
            continue
        # `_START` is asked apart: a pattern that begins with it is tried at every character.
        shape, start, position = re.compile(pattern, re.ASCII), re.compile(_START), max(position - _LEAD, 0)
        while match := shape.search(text, position):
            # AWS's manuals use keys that hold this word, and mail quotes manuals.
            if start.match(text, match.start()) and ("EXAMPLE" not in match[0] or "AWS" not in kind):
                yield match.start(), kind
                break
            position = match.start() + 1


def find(text: str) -> Secret | None:
    """The first private key or well-known token in `text`."""
    if first := min(_matches(text), default=None):
        return Secret(first[1], text.count("\n", 0, first[0]) + 1)
    return None


def _refusal(place: str, secret: Secret, more: Hint | str = "") -> Refused:
    return Refused(
        f"{place} looks like {secret.kind}, and history would keep it for good.",
        "Take it out and say where it is kept instead." + more,
        code="secret",
    )


def refuse(text: str, where: str, *, overridable: bool = True) -> None:
    """Raise if `text` holds a secret, naming its line and never its value. `where` is like "the body"."""
    if secret := find(text):
        raise _refusal(
            f"Line {secret.line} of {where}",
            secret,
            tip("allow_secret", " If it is harmless, add {}.") if overridable else "",
        )


def refuse_fields(document: str) -> None:
    """The same for a document that has one field on each line."""
    if secret := find(document):
        field = document.split("\n")[secret.line - 1].partition(":")[0]
        raise _refusal("A field's name" if find(field) else f"Text in the field `{field}`", secret)
