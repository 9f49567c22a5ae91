"""A post office for coding agents, kept in a Git repository.

The names in `__all__` are the Python API. Every module under this package is internal and may change.
"""

from importlib import import_module

TYPE_CHECKING = False  # importing `typing` would slow the host hooks, which load this package first
if TYPE_CHECKING:
    from chalkboard.actions.wait import Waited
    from chalkboard.api import PostOffice
    from chalkboard.base.errors import ChalkboardError, Refused, TryLater
    from chalkboard.mail.draft import Draft
    from chalkboard.mail.present import Mail
    from chalkboard.mail.receipts import Receipt
    from chalkboard.mail.sending import Sent
    from chalkboard.reports.status import HubStatus
    from chalkboard.roster.listing import Member
    from chalkboard.rules.approvals import Approval
    from chalkboard.rules.leases import Lease
    from chalkboard.rules.task_state import Task
    from chalkboard.tasks.taking_over import TakenOver
    from chalkboard.tasks.task_brief import TaskBrief

__all__ = [
    "Approval",
    "ChalkboardError",
    "Draft",
    "HubStatus",
    "Lease",
    "Mail",
    "Member",
    "PostOffice",
    "Receipt",
    "Refused",
    "Sent",
    "TakenOver",
    "Task",
    "TaskBrief",
    "TryLater",
    "Waited",
]


_HOMES = dict.fromkeys(("ChalkboardError", "Refused", "TryLater"), "base")
_HOMES |= {"Lease": "rules.leases", "Mail": "mail.present", "Member": "roster.listing", "Receipt": "mail.receipts"}
_HOMES |= {"Sent": "mail.sending", "Task": "rules.task_state", "TaskBrief": "tasks.task_brief"}
_HOMES |= {"HubStatus": "reports.status", "TakenOver": "tasks.taking_over", "Waited": "actions.wait"}
_HOMES |= {"Approval": "rules.approvals"}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'api')}"), name)
