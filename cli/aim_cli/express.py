"""The commonest commands without click, whose import is a quarter of their time.

This takes an action's words, switches and options of plain text. Anything else, a mistake included, is declined before
it has any effect, and goes the ordinary way.
"""

from collections.abc import Sequence
from typing import Any

from aim_cli import context, output
from chalkboard import actions
from chalkboard.actions import Action

_SHARED: dict[str, tuple[str, bool | None]] = {
    "--json": ("json", True),
    "--hub": ("hub", None),
    "--as": ("address", None),
}


def _options(action: type[Action[Any]]) -> dict[str, tuple[str, bool | None]]:
    """For each flag: its field, and its value if it is a switch."""
    found = _SHARED | ({"--body-file": ("body_file", None)} if "body" in action.fields else {})
    for name, given in action.inputs().items():
        kind, flags = action.kind_of(name), given.flags(name)
        if given.positional or not given.listed:
            continue
        if kind in (bool, bool | None):
            found |= dict.fromkeys(flags, (name, True))
            found |= {} if kind is bool else {f"--no-{flags[0][2:]}": (name, False)}
        elif kind in (str, str | None) and not (given.metavar or "").startswith("["):  # its value may be left out
            found |= dict.fromkeys(flags, (name, None))
    return found


def _values(action: type[Action[Any]], arguments: list[str]) -> dict[str, Any] | None:
    words, values, rest, options = list[str](), dict[str, Any](), iter(arguments), _options(action)
    for word in rest:
        if not word.startswith("-"):
            words.append(word)
        elif word in options:
            name, switch = options[word]
            values[name] = next(rest, "") if switch is None else switch
        else:
            return None
    if "" in values.values():
        return None
    # A class's own fields come first, as its arguments do.
    for name in (name for name, given in action.inputs().items() if given.positional):
        if words and action.kind_of(name) == Sequence[str]:
            values[name], words = words, []
        elif words:
            values[name] = words.pop(0)
    is_whole = all(name in values or action.is_optional(name) for name in action.fields)
    return values if is_whole and not words and not {"body", "body_file"} <= values.keys() else None


def run(command: str, arguments: list[str]) -> int | None:
    """`arguments` follow `command`. Gives the exit status, or None if they were declined."""
    if not (action := actions.find(command)) or (values := _values(action, arguments)) is None:
        return None
    output.chosen.update({name: values.pop(name) for name, _ in _SHARED.values() if name in values})
    return context.perform(context.typed_action(action, values))
