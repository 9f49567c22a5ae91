"""What has been typed and not sent. A browser's own storage would not do: it is lost with the port at a restart."""

import json
from collections.abc import Mapping
from pathlib import Path
from threading import Lock

from chalkboard.base import files, ids
from chalkboard.format import secrets
from chalkboard.session import Session

_TEXTS = ("subject", "body", "reason")
_KEPT = (*_TEXTS, "id", "to", "cc", "importance", "ack", "everyone")


class Drafts:
    """Each has the name that its form gives, such as `reply:bd-123`."""

    def __init__(self) -> None:
        self._private: dict[Path, dict[str, str]] = {}  # those that may not be written to the disk
        self._sent: set[str] = set()  # the keys of forms, since a save can arrive after its form
        self._changing = Lock()

    def _path(self, session: Session, name: str) -> Path:
        return session.hub.folder / "drafts" / f"{ids.derived_id(session.address, name)}.json"

    def get(self, session: Session, name: str) -> dict[str, str]:
        path = self._path(session, name)
        return self._private.get(path) or {field: str(text) for field, text in files.read_notes(path).items()}

    def save(self, session: Session, form: Mapping[str, str]) -> None:
        path, typed = self._path(session, form["draft"]), {field: form[field] for field in _KEPT}
        with self._changing:
            if form["key"] in self._sent:
                return
            if not any(typed[field].strip() for field in _TEXTS):
                self._forget(path)
            elif form["sealed"] or any(map(secrets.find, typed.values())):
                self._forget(path)
                self._private[path] = typed
            else:
                self._private.pop(path, None)
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                files.write_atomically(path, json.dumps(typed).encode(), mode=0o600)

    def finish(self, session: Session, form: Mapping[str, str]) -> None:
        with self._changing:
            self._sent.add(form["key"])
            self._forget(self._path(session, form["draft"]))

    def _forget(self, path: Path) -> None:
        self._private.pop(path, None)
        path.unlink(missing_ok=True)
