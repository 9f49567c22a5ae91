"""The hubs that a project has named, beside its own.

Git sends credentials to these addresses, so the list is in the user's config folder, out of reach of a clone or a
sandbox. A repository's worktrees share one list.
"""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from chalkboard.base import Environment, Refused, files
from chalkboard.base.environment import read_json
from chalkboard.git.checkout import Checkout
from chalkboard.git.location import Location, locate

HOME = "home"  # the name of the workspace's own hub, once there are others


class NamedHub(NamedTuple):
    name: str
    location: Location
    joined: Sequence[str] = ()  # the addresses that are ours there; any other may be a stranger's
    share_repository: bool = False


def path_for(environment: Environment, root: Path, checkout: Checkout | None) -> Path:
    if checkout and root.is_relative_to(checkout.root):
        shared = checkout.common_dir
        root = (shared.parent if shared.name == ".git" else shared) / root.relative_to(checkout.root)
    return environment.config / "hubs" / f"{hashlib.sha256(os.fsencode(os.path.normcase(root))).hexdigest()[:16]}.json"


def read(path: Path) -> tuple[NamedHub, ...]:
    if not os.path.exists(path):
        return ()
    try:
        return tuple(
            NamedHub(name, locate(each["url"], path.parent), [*each["joined"]], each["share_repository"] is True)
            for name, each in read_json(path).items()
        )
    except (LookupError, TypeError, AttributeError):
        hint = "Give each name its url, joined and share_repository; or delete the file and add the hubs again."
        raise Refused(f"{path} is not a list of hubs.", hint, code="bad_config") from None


@contextmanager
def editing(path: Path) -> Iterator[dict[str, NamedHub]]:
    """The list by name, which is saved if the block ends well."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with files.locked(path.with_name("lock")):
        hubs = {each.name: each for each in read(path)}
        yield hubs
        stored = {
            name: {
                "url": each.location.name if each.location.urls[1:] else each.location.urls[0],
                "joined": each.joined,
                "share_repository": each.share_repository,
            }
            for name, each in hubs.items()
        }
        if stored:
            files.write_atomically(path, json.dumps(stored, indent=2).encode(), durable=True, mode=0o600)
        else:
            files.remove(path)
