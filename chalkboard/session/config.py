"""`core/CONFIG.json`, which other tools share, and the user's own `settings.json`."""

import json
from pathlib import Path
from typing import Any

from chalkboard.base import files, folders, text
from chalkboard.base.errors import Refused

CONFIG = Path("core", "CONFIG.json")
SECTION = "swarm_settings"
_LARGEST = 4 << 20


def read_json(path: Path) -> dict[str, Any]:
    """The object in the file at `path`; empty if there is no file, or nothing in it."""
    try:
        with path.open("rb") as file:
            content = file.read(_LARGEST + 1)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    hint = "Correct that file; it has not been changed."
    if len(content) > _LARGEST:
        raise Refused(f"{path} is over 4 MiB.", hint, code="bad_config")
    try:
        loaded = json.loads(text.decode(content).strip() or "{}")
    except UnicodeError:
        raise Refused(f"{path} is not UTF-8 text.", "Save it as UTF-8.", code="bad_config") from None
    except (ValueError, RecursionError) as error:
        hint += " JSON allows no comments or trailing commas, and a backslash is written twice."
        raise Refused(f"{path} is not valid JSON: {error}.", hint, code="bad_config") from None
    if not isinstance(loaded, dict):
        raise Refused(f"{path} must hold one JSON object.", hint, code="bad_config")
    return loaded


def user_settings() -> dict[str, Any]:
    """The only file that may name a command to run, or an address that receives a token."""
    return read_json(folders.config_folder() / "settings.json")


def read_section(path: Path) -> dict[str, Any] | None:
    section = read_json(path).get(SECTION)
    if section is None:
        return None
    if not isinstance(section, dict):
        raise Refused(f"{SECTION} in {path} must be an object.", "See CONFIG.example.json.", code="bad_config")
    for key in ("hub_repo", "team_id", "cli_name", "project"):
        if not isinstance(section.get(key), str | None):
            raise Refused(f"{key} in {path} must be a string.", "Put its value in double quotes.", code="bad_config")
    return section


def update_section(path: Path, values: dict[str, str]) -> None:
    whole = read_json(path)
    section = read_section(path) or {}
    if section | values != section:
        whole[SECTION] = section | values
        path.parent.mkdir(parents=True, exist_ok=True)
        # Other tools may keep secrets here, so the file keeps its permissions; a link stays a link.
        mode = path.stat().st_mode & 0o777 if path.exists() else 0o666
        content = json.dumps(whole, indent=2, ensure_ascii=False) + "\n"
        files.write_atomically(path.resolve(), content.encode(errors="backslashreplace"), durable=True, mode=mode)
