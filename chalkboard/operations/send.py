from base64 import b64decode
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

from chalkboard.base import Record, Refused, addresses, first_few
from chalkboard.format import Change, layout, message
from chalkboard.format.message import Message
from chalkboard.index import Index
from chalkboard.operations import Payload, founding
from chalkboard.rules import delegation, directory, loops, pauses, sealed_mail


def key_conflict(first_id: object) -> Refused:
    return Refused(
        f"That idempotency key was already used for message {first_id}, which has other content.",
        "Use a new key for a new message.",
        code="key_conflict",
    )


class KeyFile(Record):
    """The record of an idempotency key."""

    path: str
    digest: str
    text: str


class SpooledFile(Record):
    """A large attachment, which waits in the state folder."""

    FOLDER: ClassVar[str] = "spool"

    name: str
    size: int

    def path(self, index: Index) -> Path:
        path = index.path.with_name(self.FOLDER) / self.name
        with suppress(FileNotFoundError):
            if path.stat().st_size == self.size:
                return path
        raise Refused(f"This machine's copy of an attachment, {path}, is missing or damaged.", "Send the message anew.")


class SendPayload(Payload):
    """Put a finished message into its recipients' inboxes. Another payload can carry one, to share its commit."""

    may_be_lost = True

    id: str
    name: str
    verb: str
    subject: str
    recipients: list[str]
    create: bool
    text: str
    blind: dict[str, str]  # the text for each of `bcc`
    attachments: dict[str, str]  # from path to base 64
    spooled: dict[str, SpooledFile] | None = None  # by path: those that are too large for that
    sealed_to: Sequence[str] = ()
    key: KeyFile | None = None
    urgent: bool = False

    @property
    def message(self) -> Message:
        return message.parse(self.name, self.text.encode(), "")

    def is_lost(self, index: Index, actor: str) -> bool:
        return not index.copies.first(self.id)

    def may_overflow(self, actor: str) -> bool:
        # A key needs a verdict, and a delegate's mail is judged by its place on the branch.
        return not self.key and "~" not in actor

    def may_await_budget(self) -> bool:
        return not self.urgent

    def apply(self, index: Index, actor: str) -> Change | None:
        files = founding.hub_files(index)
        if self.key:
            if used := index.document(self.key.path):
                if used.fields.get("digest") != self.key.digest:
                    raise key_conflict(self.id)
                return None
            files[self.key.path] = self.key.text.encode()
        elif any(copy.name == self.name for copy in index.copies.with_id(self.id)):
            return None  # squashed history has lost the trailer, but not the mail
        directory.require_distinct(index, actor)
        pauses.require_may_write(pauses.of(index, actor), actor, self.recipients)
        text, recipients = self.text.encode(), []
        for name in self.recipients:
            recipient = name if name == actor else directory.resolve(index, name, create=self.create)
            directory.admit(index, actor, recipient)
            recipients.append(recipient)
            if recipient == name and self.create:
                files |= founding.inbox_files(index, recipient)
            path = f"{founding.inbox_folder(index, recipient)}/{self.name}"
            files[path] = self.blind[name].encode() if name in self.blind else text
        date = layout.date_in_name(self.name) or ""
        loops.refuse_repeat(
            index,
            actor,
            recipients,
            self.subject,
            date,
            lambda: loops.is_follow_up(index, self.subject, self.message.thread, self.message.in_reply_to),
        )
        sealed_mail.require_current(index, actor, recipients, self.sealed_to)
        if "~" in actor:
            delegation.require_allowed(index, actor, self.text, recipients)
        if actor not in addresses.RESERVED:
            files |= founding.inbox_files(index, actor)
        files |= {path: b64decode(content) for path, content in self.attachments.items() if not index.blob_at(path)}
        files |= {path: file.path(index) for path, file in (self.spooled or {}).items() if not index.blob_at(path)}
        return Change(f"{self.verb}: {actor} -> {first_few(recipients, 4)}: {self.subject}", files)
