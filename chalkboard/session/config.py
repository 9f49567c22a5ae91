"""`core/CONFIG.json`, which other tools share."""

import json
from pathlib import Path
from typing import Any

from chalkboard.base import Refused, files
from chalkboard.base.environment import read_json

CONFIG = Path("core", "CONFIG.json")
SECTION = "swarm_settings"
_AT_THE_TOP = ("hub_repo", "team_id")  # where a first-generation client also looks


def private_home(git_dir: Path) -> Path:
    """Stands in for a work tree's root, for settings that no commit, merge or `git clean` may reach."""
    return git_dir / "chalkboard"


def read_section(path: Path) -> dict[str, Any] | None:
    whole = read_json(path)
    if not isinstance(section := whole.get(SECTION), dict | None):
        raise Refused(f"{SECTION} in {path} must be an object.", "See CONFIG.example.json.", code="bad_config")
    # Without a hub beside it, a `team_id` at the top may be another tool's.
    if whole.get("hub_repo") or (section or {}).get("hub_repo"):
        top = {key: whole[key] for key in _AT_THE_TOP if whole.get(key) and not (section or {}).get(key)}
        section = (section or {}) | top
    if section is None:
        return None
    for key in ("hub_repo", "team_id", "cli_name", "project"):
        if not isinstance(section.get(key), str | None):
            raise Refused(f"{key} in {path} must be a string.", "Put its value in double quotes.", code="bad_config")
    return section


def update_section(path: Path, values: dict[str, str]) -> None:
    whole = read_json(path)
    section = read_section(path) or {}
    if section | values != section:
        whole[SECTION] = (whole.get(SECTION) or {}) | values
        if whole.get("hub_repo"):  # or an old client in this workspace would be left behind
            whole |= {key: values[key] for key in _AT_THE_TOP if key in whole and key in values}
        path.parent.mkdir(parents=True, exist_ok=True)
        # Other tools may keep secrets here, so the file keeps its permissions; a link stays a link.
        mode = path.stat().st_mode & 0o777 if path.exists() else 0o666
        content = json.dumps(whole, indent=2, ensure_ascii=False) + "\n"
        files.write_atomically(path.resolve(), content.encode(errors="backslashreplace"), durable=True, mode=mode)
