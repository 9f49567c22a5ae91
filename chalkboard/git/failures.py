"""Why a call to the hub failed, in words that name the cause and the cure."""

import re

from chalkboard.base import Hint, TryLater, do, one_line
from chalkboard.git.location import Location, redact

MOVED, RACE, REJECTED, BAD_CONTENT, PROTECTED = "moved", "race", "rejected", "bad_content", "protected"
CREDENTIALS, MISSING, TIMEOUT, THROTTLED, UNREACHABLE = "credentials", "missing", "timeout", "throttled", "unreachable"
OTHER_HASH, UNSIGNED, UNKNOWN_COMMITTER = "other_hash", "unsigned", "unknown_committer"


class HubError(TryLater):
    """The hub did not serve us. `code` is one of the words above."""

    host_said = ""  # the host's own lines, whole
    names_content = False  # they quote a path or a commit subject of the push


class MirrorDamaged(TryLater):
    code = "mirror_damaged"


class HubDamaged(MirrorDamaged):
    """The hub has said so itself, so there is no need to try a new mirror."""

    code = "hub_damaged"


_ADOPT = "If `git push` works in your project, run " + do("init") + " there to adopt its Git settings"
# The first match decides.
_SIGNS: tuple[tuple[str, str, str, Hint | str], ...] = (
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
        r"gh009|push protection|cannot contain secrets|vs403654|secrets? detected",
        "found what it takes for a secret",
        "Send it again without the secret, and replace the secret if it is real.",
    ),
    (
        BAD_CONTENT,
        r"gh001|file size limit|exceeds maximum allowed size|http 413",
        "refuses this content as too large",
        "Send it again with smaller attachments.",
    ),
    (
        PROTECTED,
        r"repository (?:was|is) archived|repo is archived|archived (?:project|repository)",
        "is archived, so it is read-only",
        "Ask its owner to unarchive it, or where the hub has moved to.",
    ),
    (
        CREDENTIALS,
        r"saml sso",
        "belongs to an organisation that requires single sign-on",
        "Authorise your token or SSH key for that organisation, in your settings on the host.",
    ),
    (
        UNSIGNED,
        r"verified signatures|commits? must be signed|unverified commit",
        "takes only signed commits",
        "Set up Git's commit signing (user.signingkey) with a key that the host knows; if that is set only in this "
        "project, run " + do("init") + " again. Or ask the hub's owner to lift the rule.",
    ),
    (
        UNKNOWN_COMMITTER,
        r"cannot push commits for|(?:committer|author)(?:'s)? (?:email )?'.*' (?:does not follow|is not a member)",
        "takes commits only from an address that it knows",
        "Set Git's user.email to an address that the host has verified; if that is set only in this project, run "
        + do("init")
        + " again.",
    ),
    (
        PROTECTED,
        r"protected branch|branch is protected|gh006|gh013|tf402455|not allowed to push|through a pull request",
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
        "Give Git a credential helper or an SSH key for it. "
        + _ADOPT
        + "; if an askpass program supplies the password, set AIM_ASKPASS=1.",
    ),
    (
        MOVED,
        r"stale info|fetch first|non-fast-forward|but expected|incorrect old value|reference already exists"
        r"|tf401028",
        "kept changing while we pushed",
        "Try again shortly.",
    ),
    (
        RACE,
        r"cannot lock ref|failed to update ref|failed to lock",
        "has its branch locked",
        "Try again shortly. If it lasts, Git was killed there: whoever runs the host must delete the .lock file.",
    ),
    (
        UNREACHABLE,
        r"fatal error in commit_refs|internal server error|service unavailable|\[remote rejected\] \(failure\)",
        "has a fault at its host",
        "Try again shortly.",
    ),
    (
        REJECTED,
        r"\[remote rejected\](?! \((?:unpacker error|unable to migrate|missing necessary))",
        "rejected the push",
        "If that goes on, ask its owner why.",
    ),
    (
        MISSING,
        r"does not appear to be a git repository|repository (?:'.*' )?(?:not found|does not exist)",
        "was not found",
        "Check its name, and that this user may read it. " + _ADOPT + ".",
    ),
)
_DAMAGE = (
    r"(?m)^(?:fatal|error): .*(?:corrupt|bad object|object file .* is empty|not a git repository:|bad config line"
    r"|unable to read (?:tree|[0-9a-f]{40})|did not send all necessary objects|unresolved deltas|reference broken"
    r"|packed-refs|does not match index)"
)
# Git's exact words, since a hook's lines may quote anything.
_HUB_DAMAGE = (
    r"(?m)^remote: (?:fatal|error): (?:(?:loose|packed) object \w+ .*is corrupt|object file \S+ is empty"
    r"|bad (?:object refs/|tree object )|unable to read (?:tree|[0-9a-f]{40})|packfile \S+ does not match index)"
)
# Over HTTP, a server that dies of damage says no more than one that loses a race or is restarted.
_BROKE_OFF = r"(?m)^fatal: (?:remote error: upload-pack: not our ref \w+|expected '(?:acknowledgments|packfile)')$"
_NOISE = (
    r"^(?:remote:)?(?:\W*$| *(?:Enumerating|Counting|Compressing|Writing|Receiving|Resolving|Unpacking|Delta|Total) )"
    r"|^(?:To |Done|From |Cloning into|hint:|error: failed to push some|Please make sure|and the repository exists)"
)
# GitHub recites a rule that it has let us bypass in the words of a refusal.
_BYPASSED = r"(?m)^remote: Bypassed rule violations.*\n(?:remote:(?! *(?:error|fatal)).*\n)*"
_NAMES_A_FILE = r"\bpath: |\b(?:inbox|attachments)/"


def _gist(lines: list[str], sign: str = _NAMES_A_FILE) -> str:
    """A few of Git's lines, in order. A host may bury the reason and the file under a page of advice."""
    telling = [line for line in lines if re.search(_NAMES_A_FILE, line)][:2]
    telling += [line for line in lines if re.search(sign, line, re.IGNORECASE)][:2]
    kept = list(dict.fromkeys([*telling, *lines]))[:4]
    shown = (re.sub(r"^!\t\S+\t|^fatal: |^remote:[ -]*", "", line) for line in sorted(kept, key=lines.index))
    return "; ".join(one_line(line, 250) for line in shown).rstrip(".")


def explain(output: str, location: Location) -> TryLater:
    """The failure that Git's `output` describes."""
    output = re.sub(_BYPASSED, "", redact(output))
    lines = [line.strip() for line in output.splitlines() if not re.match(_NOISE, line)]
    said = _gist(lines)
    # A hub may be called anything, such as anti-corruption.
    output = re.sub(r"(unable to access|some refs to) '.*?'", r"\1", output)
    if re.search(_HUB_DAMAGE, output):
        return HubDamaged(f"The hub {location.name} is damaged ({said}).", "Have its owner mend it.")
    if re.search(_DAMAGE, output):
        return MirrorDamaged(f"The local mirror of {location.name} is damaged ({said}).", "Run the command again.")
    for code, sign, cause, usual in _SIGNS:
        if re.search(sign, output, re.IGNORECASE):
            cure = "Check its path, and that its disk is mounted." if code == MISSING and location.path else usual
            error = HubError(f"The hub {location.name} {cause} ({_gist(lines, sign)}).", cure, code=code)
            error.host_said = "\n".join(line for line in lines if line.startswith(("remote:", "!")))
            return error
    return HubError(
        f"The hub {location.name} could not be reached ({said or 'Git was stopped'}).",
        "Check the network and the hub's address.",
        code=UNREACHABLE,
    )


def breaking_point(output: str) -> str | None:
    """Where the server broke off a fetch, if the connection itself held. Twice at one point, that is no chance."""
    found = re.search(_BROKE_OFF, output)
    return (
        found[0] if found and "RPC failed" not in output and not re.search("^remote: ", output, re.MULTILINE) else None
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
