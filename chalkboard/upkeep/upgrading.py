"""Moving a first-generation hub to format 1."""

from chalkboard.base import ids
from chalkboard.delivery.hub import Hub
from chalkboard.format import layout
from chalkboard.operations import Operation
from chalkboard.operations.upgrade import UpgradePayload


def upgrade(hub: Hub, actor: str) -> bool:
    """False if there was nothing to do."""
    hub.sync()
    if hub.index.blob_at(layout.POLICY):
        return False
    hub.decide(Operation(ids.new_id(), actor, UpgradePayload()))
    return True
