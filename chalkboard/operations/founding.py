"""The files that make a repository a hub, and a name an inbox."""

from pathlib import Path

from chalkboard.base import addresses
from chalkboard.format import Files, documents, layout
from chalkboard.index import Index
from chalkboard.rules import hub_policy

KEEP_READ = 1000


def policy_file(**settings: object) -> Files:
    return {layout.POLICY: documents.dump({"format": layout.FORMAT, **settings}).encode()}


def readme() -> Files:
    return {"README.md": Path(__file__).with_name("protocol.md").read_bytes()}


def hub_files(index: Index) -> Files:
    """What a repository without inboxes lacks. Its own README is left alone."""
    if not hub_policy.needs_setting_up(index):
        return {}
    return policy_file(keep_read=KEEP_READ) | ({} if index.has_readme() else readme())


def inbox_folder(index: Index, address: str) -> str:
    return index.inbox_folder(address) or f"inbox/{addresses.folder_of(address)}"


def inbox_files(index: Index, address: str) -> Files:
    """Git keeps no empty folder, so an inbox needs a file before it has mail."""
    return {} if index.inbox_folder(address) else {f"{inbox_folder(index, address)}/.gitkeep": b""}
