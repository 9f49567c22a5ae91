"""A post office for coding agents, kept in a Git repository.

The names in `__all__` are the Python API. Every module under this package is internal and may change.
"""

from importlib import import_module

TYPE_CHECKING = False  # importing `typing` would slow the host hooks, which load this package first
if TYPE_CHECKING:
    from chalkboard.api import PostOffice
    from chalkboard.base.errors import ChalkboardError, Refused, TryLater
    from chalkboard.mail.draft import Draft
    from chalkboard.mail.present import Mail
    from chalkboard.mail.sending import Sent

__all__ = ["ChalkboardError", "Draft", "Mail", "PostOffice", "Refused", "Sent", "TryLater"]
_HOMES = {"PostOffice": "api", "Draft": "mail.draft", "Mail": "mail.present", "Sent": "mail.sending"}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'base.errors')}"), name)
