"""Why a call to the hub failed, in words that name the cause and the cure."""

import re

from chalkboard.base import TryLater, one_line
from chalkboard.git.location import Location, redact

MOVED, RACE, REJECTED, BAD_CONTENT, PROTECTED = "moved", "race", "rejected", "bad_content", "protected"
CREDENTIALS, MISSING, TIMEOUT, THROTTLED, UNREACHABLE = "credentials", "missing", "timeout", "throttled", "unreachable"
OTHER_HASH = "other_hash"


class HubError(TryLater):
    """The hub did not serve us. `code` is one of the words above."""


class MirrorDamaged(TryLater):
    code = "mirror_damaged"


# The first match decides.
_SIGNS = (
    ("disk_full", r"no space left|disk quota exceeded", "has a full disk, or this machine has", "Free some space."),
    (
        OTHER_HASH,
        r"(?m)^fatal: (?:mismatched algorithms|.* does not support (?:this repository's hash )?algorithm)",
        "has another hash algorithm than its mirror",
        "Run the command again.",
    ),
    (THROTTLED, r"error: 429|http 429|rate limit|too many requests", "is throttling us", "Wait."),
    (
        BAD_CONTENT,
        r"gh001|push protection|cannot contain secrets|file size limit|exceeds maximum allowed size|http 413",
        "refuses this content",
        "Take out what it objects to.",
    ),
    (
        PROTECTED,
        r"protected branch|branch is protected|gh006|gh013|not allowed to push|through a pull request",
        "does not let us push to its branch",
        "Ask its owner to allow direct pushes to the default branch.",
    ),
    (
        PROTECTED,
        r"working directory has|could not update working tree|currently checked out",
        "is a checkout with uncommitted changes",
        "Commit or stash them there, or use a bare repository as the hub.",
    ),
    (
        CREDENTIALS,
        r"could not read (?:username|password)|authentication failed|permission denied|error: 40[13]"
        r"|host key verification failed|permission to \S+ denied|access denied|dubious ownership",
        "wants credentials that this user does not have",
        "Make `git ls-remote` and `git push` work on it without a prompt: a credential helper or an SSH key.",
    ),
    (
        MOVED,
        r"stale info|fetch first|non-fast-forward|but expected|incorrect old value|reference already exists",
        "kept changing while we pushed",
        "Try again shortly.",
    ),
    (RACE, r"cannot lock ref|failed to update ref|failed to lock", "has its branch locked", "Try again shortly."),
    (
        REJECTED,
        r"\[remote rejected\](?! \((?:unpacker error|unable to migrate|missing necessary))",
        "rejected the push",
        "Ask its owner about that rule.",
    ),
    (
        MISSING,
        r"does not appear to be a git repository|repository (?:'.*' )?(?:not found|does not exist)",
        "was not found",
        "Check its name, and that this user may read it.",
    ),
)
_DAMAGE = (
    r"(?m)^(?:fatal|error): .*(?:corrupt|bad object|object file .* is empty|not a git repository:|bad config line"
    r"|unable to read (?:tree|[0-9a-f]{40})|did not send all necessary objects|unresolved deltas|reference broken"
    r"|packed-refs|does not match index)"
)
_NOISE = (
    r"^(?:remote: *)?(?:$|(?:Enumerating|Counting|Compressing|Writing|Receiving|Resolving|Unpacking|Delta|Total) )"
    r"|^(?:To |Done|From |Cloning into|hint:|error: failed to push some|Please make sure|and the repository exists)"
)


def explain(output: str, location: Location) -> TryLater:
    """The failure that Git's `output` describes."""
    lines = [line.strip() for line in redact(output).splitlines() if not re.match(_NOISE, line)]
    said = one_line("; ".join(re.sub(r"^!\t\S+\t|^fatal: ", "", line) for line in lines[:4]), 300).rstrip(".")
    # A hub may be called anything, such as anti-corruption.
    output = re.sub(r"(unable to access|some refs to) '.*?'", r"\1", output)
    if re.search(_DAMAGE, output):
        return MirrorDamaged(f"The local mirror of {location.name} is damaged ({said}).", "Run the command again.")
    for code, sign, cause, cure in _SIGNS:
        if re.search(sign, output, re.IGNORECASE):
            return HubError(f"The hub {location.name} {cause} ({said}).", cure, code=code)
    return HubError(
        f"The hub {location.name} could not be reached ({said or 'Git was stopped'}).",
        "Check the network and the hub's address.",
        code=UNREACHABLE,
    )


def write_again(error: HubError) -> HubError:
    """For a cause that has just been removed. After this code, a delivery writes its commits anew and retries."""
    return HubError(error.cause, "Run the command again.", code=UNREACHABLE)


def silent(location: Location, seconds: float) -> HubError:
    return HubError(
        f"The hub {location.name} did not answer for {seconds:g} s.",
        "Check the network, or allow longer with AIM_TIMEOUT (seconds).",
        code=TIMEOUT,
    )
