"""The GitHub Actions file that runs the postmaster, and what it will cost."""

import json
import time
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from chalkboard.base import Refused, TryLater, addresses
from chalkboard.git.location import redact
from chalkboard.index import sweeps
from chalkboard.operations.write import WritePayload
from chalkboard.session import Session

PATH = ".github/workflows/postmaster.yml"
SOURCE_VARIABLE = "CHALKBOARD_SOURCE"
_HOURS_BETWEEN_TIMED_RUNS = 3
_DAYS_SAMPLED = 7


class Cost(NamedTuple):
    """Minutes in 30 days, if each run takes under the one minute that it is billed for at least."""

    idle: int
    at_recent_traffic: int


def installed_from() -> str | None:
    """This very version as pip would be asked for it, if it came from a repository that a runner could reach."""
    try:
        origin = json.loads(metadata.distribution("aim-chalkboard").read_text("direct_url.json") or "{}")
    except metadata.PackageNotFoundError:
        return None
    if "vcs_info" not in origin or not origin["url"].startswith("https://"):
        return None
    return f"git+{redact(origin['url'])}@{origin['vcs_info']['commit_id']}"


def render(branch: str, source: str | None) -> str:
    if source is not None and (
        not source.strip() or source.startswith("-") or "${{" in source or redact(source) != source
    ):
        raise Refused(
            "--install must be one thing for pip to install, with no credential or expression in it.",
            f"Give a Git URL like git+https://HOST/OWNER/NAME@TAG, or set {SOURCE_VARIABLE} on GitHub instead.",
        )
    text = Path(__file__).with_name("workflow.yml").read_text(encoding="utf-8")
    spelled = json.dumps(source) if source else f"${{{{ vars.{SOURCE_VARIABLE} }}}}"
    text = text.replace("__HOURS__", str(_HOURS_BETWEEN_TIMED_RUNS)).replace("__BRANCH__", json.dumps(branch))
    return text.replace("__SOURCE__", spelled)


def cost(session: Session) -> Cost:
    """A run for each minute in which an agent changed an inbox: pushes that come closer than that share runs."""
    runs = sweeps.busy_minutes(session.index, time.time() - _DAYS_SAMPLED * 86400)
    age = time.time() - (session.index.commit_time(1) or 0)
    idle = 30 * 24 // _HOURS_BETWEEN_TIMED_RUNS
    return Cost(idle, idle + round(runs * 30 / min(_DAYS_SAMPLED, max(1, age / 86400))))


def publish(session: Session, text: str) -> TryLater | None:
    """Commit the file to the hub, unless it is there. Returns why it is only queued."""
    if (blob := session.index.blob_at(PATH)) and session.hub.read_blobs([blob]) == [text.encode()]:
        return None
    payload = WritePayload(subject="Workflow: run the postmaster on GitHub Actions", files={PATH: text})
    return session.acting_as(addresses.POSTMASTER).submit(payload)
