"""Put a finished message into its recipients' inboxes."""

from base64 import b64decode

from chalkboard.base import addresses
from chalkboard.base.errors import Refused
from chalkboard.base.text import first_few
from chalkboard.format import layout
from chalkboard.format.changes import Change, Operation
from chalkboard.index.store import Index
from chalkboard.operations import founding
from chalkboard.rules import directory, loops, sealed_mail


def key_conflict(first_id: object) -> Refused:
    return Refused(
        f"That idempotency key was already used for message {first_id}, which has other content.",
        "Use a new key for a new message.",
        code="key_conflict",
    )


def apply(index: Index, operation: Operation) -> Change | None:
    data, sender = operation.data, operation.actor
    files = founding.hub_files(index)
    if key := data.get("key"):
        if used := index.document(key["path"]):
            if used.fields.get("digest") != key["digest"]:
                raise key_conflict(data["id"])
            return None
        files[key["path"]] = key["text"].encode()
    elif any(copy.name == data["name"] for copy in index.copies.with_id(data["id"])):
        return None  # squashed history has lost the trailer, but not the mail

    directory.require_distinct(index, sender)
    text = data["text"].encode()
    recipients = []
    for name in data["recipients"]:
        recipient = name if name == sender else directory.resolve(index, name, create=data["create"])
        directory.admit(index, sender, recipient)
        recipients.append(recipient)
        own_text = data["blind"].get(name)
        if recipient == name and data["create"]:
            files |= founding.inbox_files(index, recipient)
        files[f"{founding.inbox_folder(index, recipient)}/{data['name']}"] = own_text.encode() if own_text else text
    loops.refuse_repeat(index, sender, recipients, data["subject"], layout.date_in_name(data["name"]) or "")
    sealed_mail.require_current(index, sender, recipients, data)
    if "~" in sender:
        from chalkboard.rules import delegation

        delegation.require_allowed(index, sender, data["text"], recipients)
    if sender not in addresses.RESERVED:
        files |= founding.inbox_files(index, sender)
    files |= {path: b64decode(content) for path, content in data["attachments"].items() if not index.blob_at(path)}
    named = first_few(recipients, 4)
    return Change(f"{data['verb']}: {sender} -> {named}: {data['subject']}", files)
