"""Threads as one mbox file that any mail client can import."""

import hashlib
import re
import time
from collections.abc import Iterable
from email import quoprimime
from email.header import Header
from email.message import Message
from email.mime.application import MIMEApplication
from email.mime.image import MIMEImage
from email.mime.multipart import MIMEMultipart
from email.mime.nonmultipart import MIMENonMultipart
from email.utils import formataddr, formatdate
from pathlib import Path
from urllib.parse import quote

from chalkboard.base import clock, one_line
from chalkboard.export.gathering import ExportedThread, Letter
from chalkboard.format.markup import image_type
from chalkboard.mail.present import Mail
from chalkboard.rules.verdicts import Trust

NAME = "mail.mbox"
# A reserved domain, so that a reply from the mail client reaches no stranger.
_DOMAIN = "chalkboard.invalid"
_IMPORTANCE = {"low": "low", "high": "high", "urgent": "high"}
_MOST_REFERENCES = 20


def write(folder: Path, threads: Iterable[ExportedThread]) -> None:
    taken: set[str] = set()
    with open(folder / NAME, "wb") as file:
        for thread in threads:
            chains: dict[str, list[str]] = {}
            for letter in thread.letters:
                mail, references = letter.mail, _references(letter.mail, thread, chains)
                chains.setdefault(mail.id, [*references, mail.id])
                # Clients hide all but one message of an id, and ids can be copied by hand.
                digest = hashlib.sha256(ascii((mail.sender, mail.to, mail.subject, mail.date, mail.body)).encode())
                own = f"{mail.id}.{digest.hexdigest()[:8]}" if mail.id in taken else mail.id
                taken.add(own)
                moment = time.asctime(time.gmtime(max(0, clock.seconds(mail.date))))
                file.write(f"From {_address(mail.sender or 'unknown')} {moment}\n".encode())
                message = _message(letter, own, references, thread.key)
                file.write(message.as_bytes() + b"\n")


def _references(mail: Mail, thread: ExportedThread, chains: dict[str, list[str]]) -> list[str]:
    """The letter's ancestors, oldest first. Mail filed under a task id hangs from the thread's first message."""
    parent = mail.in_reply_to or thread.letters[0].mail.id
    chain = chains.get(parent, [parent]) if parent != mail.id else []
    return chain if len(chain) <= _MOST_REFERENCES else [chain[0], *chain[1 - _MOST_REFERENCES :]]


def _message(letter: Letter, own_id: str, references: list[str], thread: str) -> Message:
    mail, message = letter.mail, _content(letter)
    sender = _address(mail.sender or "unknown")
    name = one_line(mail.sender or "unknown sender", 100) + (" (FORGED)" if mail.trust == Trust.FORGED else "")
    headers = {
        "From": formataddr((name, sender)),
        "To": ", ".join(map(_address, mail.to)),
        "Cc": ", ".join(map(_address, mail.cc)),
        "Subject": _text(mail.subject),
        "Date": formatdate(clock.seconds(mail.date), usegmt=True),
        "Message-ID": _message_id(own_id),
        "In-Reply-To": mail.in_reply_to and _message_id(mail.in_reply_to),
        "References": " ".join(map(_message_id, references)),
        "Supersedes": mail.supersedes and _message_id(mail.supersedes),
        "Importance": _IMPORTANCE.get(mail.importance),
        "Auto-Submitted": "auto-generated" if mail.auto else None,
        "X-Chalkboard-Thread": _text(thread),
        "X-Chalkboard-Trust": mail.trust,
        "X-Chalkboard-Status": _text(", ".join(f"{one.recipient}={one.state}" for one in letter.standings)),
        "X-Chalkboard-Marks": _text(", ".join(caveat.label for caveat in letter.caveats)),
    }
    for header, value in headers.items():
        if value:
            # Only a Header is folded on output.
            message[header] = Header(value, header_name=header, maxlinelen=76) if isinstance(value, str) else value  # type: ignore[assignment]
    return message


def _plain(body: str) -> Message:
    text = MIMENonMultipart("text", "plain", charset="utf-8")
    text["Content-Transfer-Encoding"] = "quoted-printable"
    encoded = quoprimime.body_encode(body.encode(errors="replace").decode("latin-1"), maxlinelen=73)
    if not encoded.endswith("\n"):
        encoded += "=\n"  # ends the line in the file, but not in the text
    # Clients disagree on how `From ` lines are escaped. Encoded, they need no escape and read back exactly.
    text.set_payload(re.sub(r"(?m)^(?=>*From ).", lambda found: f"={ord(found[0]):02X}", encoded))
    return text


def _content(letter: Letter) -> Message:
    text, parts = _plain(letter.mail.body or ""), list[Message]()
    # A part of its own, since mail clients hide our headers and the body must stay exact.
    remarks = [caveat.sentence for caveat in letter.caveats]
    remarks += [one.describe() for one in letter.standings if one.note or one.warning or one.read_late]
    if remarks:
        parts.append(_plain("\n".join(["Noted by Chalkboard:", *remarks, ""])))
        parts[0]["Content-Disposition"] = "inline"
    for enclosure in letter.enclosures:
        if (data := enclosure.read()) is not None:
            picture = image_type(enclosure.name)
            part = MIMEImage(data, picture.removeprefix("image/")) if picture else MIMEApplication(data)
            part.add_header("Content-Disposition", "attachment", filename=one_line(enclosure.name, 200))
            parts.append(part)
    return MIMEMultipart(_subparts=[text, *parts]) if parts else text


def _text(value: str) -> str | Header:
    line = one_line(value, 100_000)
    # Unless it is encoded, text that looks like an encoded word would be decoded by the reader.
    return line if line.isascii() and "=?" not in line else Header(line, "utf-8")


def _address(name: str) -> str:
    return f"{quote(name, safe='#+', errors='replace')}@{_DOMAIN}"


def _message_id(identifier: str) -> str:
    return f"<{_address(identifier)}>"
