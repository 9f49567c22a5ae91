"""Whether this machine, and any key that is made on it, is likely to be thrown away."""

import os
from pathlib import Path

from chalkboard.base import Environment, Hint, do, theirs
from chalkboard.base.text import first_few
from chalkboard.session import keystore
from chalkboard.session.keystore import Key

_JOB_VARIABLES = (
    *("CI", "GITHUB_ACTIONS", "GITLAB_CI", "TF_BUILD", "JENKINS_URL", "TEAMCITY_VERSION", "BUILDKITE", "CIRCLECI"),
    *("CODEBUILD_BUILD_ID", "CLAUDE_CODE_REMOTE"),
)
_CONTAINER_VARIABLES = ("container", "KUBERNETES_SERVICE_HOST")
_CONTAINER_FILES = ("/.dockerenv", "/run/.containerenv")


def is_likely(environment: Environment) -> bool:
    if any(environment.get(name).lower() not in ("", "0", "false") for name in _JOB_VARIABLES):
        return True
    if environment.get("AIM_CONFIG_DIR"):  # someone has chosen where keys last
        return False
    if not (any(map(environment.get, _CONTAINER_VARIABLES)) or any(map(os.path.exists, _CONTAINER_FILES))):
        return False
    # A volume outlives its container.
    folder = next(folder for folder in (environment.config, *environment.config.parents) if folder.exists())
    return folder.stat().st_dev == Path(folder.anchor).stat().st_dev


def dies_here(key: Key) -> bool:
    """A key that was brought here lasts elsewhere."""
    return key.path.is_relative_to(keystore.folder(key.environment)) and is_likely(key.environment)


def only_key_warning(*teams: str, is_owner: bool, is_mine: bool = True) -> Hint:
    """`is_owner` is about the first team."""
    loss = (
        f"nobody could ever approve another key or change the owners, since {teams[0]} owns the hub"
        if is_owner
        else f"{'their' if teams[1:] else 'its'} mail would be unsigned until a hub owner approves another key"
    )
    issue = do("key issue") if is_mine else do("key issue", address=teams[0])
    return (
        f"this looks like a CI job or a container, and it now has the only key of {first_few(list(teams), 5)}. "
        f"If that is thrown away, {loss}. Before this machine goes, run "
        + issue
        + " and keep what it prints as a secret."
        + " Do the same for each." * bool(teams[1:])
    )


def advice(team: str, waiting: str | None = None) -> Hint:
    """`waiting` is the fingerprint of such a machine, which may be a container that lasts after all."""
    lasting = (
        f"Give CI jobs and containers one lasting key in {keystore.TEXT_VARIABLE}: on an approved machine, "
        "or as a hub owner, run " + theirs("key issue", team) + "."
    )
    if not waiting:
        return lasting
    return lasting + " If this one lasts and is genuine: " + theirs("key approve", team, waiting) + "."
