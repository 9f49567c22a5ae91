"""The commands and the Python API of whichever Chalkboard is imported, as plain data."""

import dataclasses
import inspect

import click

import chalkboard
from aim_cli.commands import command

_PROTOCOLS = ("__enter__", "__exit__", "__iter__", "__getitem__")


def _parameter(parameter):
    return {
        "arity": parameter.nargs,
        "required": parameter.required,
        "repeats": parameter.multiple,
        "choices": list(map(str, getattr(parameter.type, "choices", ()))) or None,
        "range": [getattr(parameter.type, bound, None) for bound in ("min", "max")],
        "takes_value": not (getattr(parameter, "is_flag", False) or getattr(parameter, "count", False)),
        "value_is_optional": getattr(parameter, "_flag_needs_value", False),
    }


def _walk(node, name, parent=None):
    context = click.Context(node, parent, name, **node.context_settings)
    parameters, is_group = node.get_params(context), isinstance(node, click.Group)
    options = [each for each in parameters if isinstance(each, click.Option)]
    described = {
        "is_group": is_group,
        "arguments": [_parameter(each) for each in parameters if isinstance(each, click.Argument)],
        "options": {flag: _parameter(each) for each in options for flag in each.opts + each.secondary_opts},
    }
    yield name, described
    for child in node.list_commands(context) if is_group else ():
        yield from _walk(node.get_command(context, child), f"{name} {child}", context)


def commands():
    return dict(_walk(command, "aim"))


def _signature(function):
    """Without annotations, which name internal modules."""
    return [
        {
            "name": each.name,
            "kind": each.kind.name,
            "default": None if each.default is each.empty else repr(each.default),
        }
        for each in inspect.signature(function).parameters.values()
    ]


def _describe(thing):
    calls = {"()": _signature(thing)} if callable(thing) else {}
    if not inspect.isclass(thing):
        return {"calls": calls, "members": [], "bases": []}
    members = {name for name in dir(thing) if not name.startswith("_") or name in _PROTOCOLS}
    calls |= {name: _signature(method) for name in members if inspect.isfunction(method := getattr(thing, name))}
    calls = {name: signature for name, signature in calls.items() if name not in _PROTOCOLS}
    members |= {field.name for field in dataclasses.fields(thing)} if dataclasses.is_dataclass(thing) else set()
    bases = [base for base in thing.__mro__ if base.__module__ == "builtins" or base.__name__ in chalkboard.__all__]
    return {"calls": calls, "members": sorted(members), "bases": [base.__name__ for base in bases]}


def api():
    return {name: _describe(getattr(chalkboard, name)) for name in chalkboard.__all__}
