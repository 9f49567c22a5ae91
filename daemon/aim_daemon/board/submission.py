"""A form as the browser sent it, with its files."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from starlette.exceptions import HTTPException
from starlette.requests import Request

from aim_daemon.board import protection
from chalkboard.base import Refused, limits, one_line
from chalkboard.mail.unsent import LoadedFile


class Credentials(NamedTuple):
    """Kept apart from a form's fields, from which drafts and the ids of messages are made."""

    passphrase: str | None = None
    again: str | None = None
    proof: str = ""


class Form(dict[str, str]):
    """A field that was not sent is empty, and one that was sent several times is joined with commas."""

    files: Sequence[LoadedFile] = ()
    credentials = Credentials()

    def __missing__(self, name: str) -> str:
        return ""

    @property
    def once(self) -> str | None:
        """The same for a double click or a resubmission. It differs for another form, or once the text is changed."""
        files = [(name, hashlib.sha256(content).hexdigest()) for name, content in self.files]
        digest = hashlib.sha256(ascii((sorted(self.items()), files)).encode()).hexdigest()
        return f"board:{digest[:32]}" if self["key"] else None


async def read(request: Request) -> Form:
    form, files = Form(), []
    most = 2 * limits.RECIPIENTS
    async with request.form(max_files=most, max_fields=most, max_part_size=protection.LARGEST_FORM) as sent:
        for name, value in sent.multi_items():
            if isinstance(value, str):
                # A browser sends every line break as CRLF, whatever was typed.
                form[name] += "," * (name in form) + value.replace("\r\n", "\n")
            elif value.filename:
                files.append(LoadedFile(value.filename, await value.read(limits.ATTACHMENT_BYTES + 1)))
    if not protection.same_secret(form.pop("form_token", ""), request.app.state.site.form_token):
        raise HTTPException(403, "That form was not sent from this run of the board.")
    form.files = files
    form.credentials = Credentials(form.pop("passphrase", None), form.pop("again", None), form.pop("proof", ""))
    return form


def _file_name(sent: str) -> str:
    """One that any system can store, and that leads nowhere else."""
    name = re.sub(r'[\x00-\x1f<>:"|?*]', "_", re.split(r"[/\\]", sent)[-1]).rstrip(". ")
    return name.encode(errors="replace")[-200:].decode(errors="ignore") or "file"


@contextmanager
def on_disk(files: Sequence[LoadedFile]) -> Iterator[list[Path]]:
    """The library attaches files by their paths."""
    with TemporaryDirectory() as folder:
        paths = [Path(folder, str(position), _file_name(file.name)) for position, file in enumerate(files)]
        for path, file in zip(paths, files, strict=True):
            if len(file.content) > limits.ATTACHMENT_BYTES:
                raise Refused(f"{one_line(path.name)} is over the limit of 10 MiB for an attachment.", "Send a link.")
            path.parent.mkdir()
            path.write_bytes(file.content)
        yield paths
