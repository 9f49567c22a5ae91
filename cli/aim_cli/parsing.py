"""From words to actions: the command tree, loaded on demand, and the options that commands share."""

import gc
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.util import find_spec
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, cast, get_args, get_origin

import click
from click.core import ParameterSource

from aim_cli import context
from aim_cli.output import chosen
from chalkboard import actions
from chalkboard.actions import Action, Input

Function = TypeVar("Function", bound=Callable[..., Any])


_OWN = "aim_cli.commands"
_RINGING = ("mail send", "mail ping")


class Commands(click.Group):
    """The commands that follow `words`: the actions, and the modules of `aim_cli.commands` that are more than one."""

    def __init__(self, words: Sequence[str], **settings: Any) -> None:
        module = actions.module(words)
        super().__init__(words[-1] if words else None, help=module and module.__doc__, **settings)
        self.words = words
        common_options(self)

    def list_commands(self, ctx: click.Context) -> list[str]:
        import pkgutil

        own = [module.name.split("_") for module in pkgutil.iter_modules(import_module(_OWN).__path__)]
        modules = [name[-1] for name in own if name[:-1] == list(self.words)]
        return sorted({*self.commands, *actions.names_under(self.words), *modules})

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        typed = args[0]
        if not typed.startswith("-") and not ctx.resilient_parsing and not self.get_command(ctx, typed):
            from difflib import get_close_matches

            names = {name: name for name in self.list_commands(ctx)}
            for word in ("mail", "task"):  # `aim send` is the commonest slip
                if isinstance(group := self.get_command(ctx, word), Commands):
                    names = {name: f"{word} {name}" for name in group.list_commands(ctx)} | names
            names |= {"unpause": "pause --undo"} if "pause" in names else {}
            names |= {"inbox": names["check"]} if "check" in names and "send" in names else {}
            if near := get_close_matches(typed, names, 1, 0.7):
                ctx.fail(f"No such command {typed!r}. Did you mean `{ctx.command_path} {names[near[0]]}`?")
        return super().resolve_command(ctx, args)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if not (cmd_name.isalpha() and cmd_name.isascii()):
            return None
        words, found = [*self.words, cmd_name], self.commands.get(cmd_name)
        if (spec := find_spec(own := f"{_OWN}.{'_'.join(words)}")) and spec.origin:
            found = cast(click.Command, import_module(own).command)
        elif (action := actions.find(" ".join(words))) and action.listed:
            found = command_for(action)
        elif not found and actions.module(words):
            return Commands(words)
        if found and not gc.isenabled():
            gc.freeze()
            gc.enable()
        return found


def remember(ctx: click.Context, option: click.Parameter, value: object) -> None:
    if value not in (None, False):
        chosen[str(option.name)] = value


def _shared(*names: str, **settings: Any) -> Callable[[Function], Function]:
    return click.option(*names, expose_value=False, callback=remember, **settings)


def json_option(function: Function) -> Function:
    return _shared("--json", is_flag=True, is_eager=True, help="Print the result as JSON.")(function)


def hub_options(function: Function) -> Function:
    function = _shared("--as", "address", metavar="ADDRESS", help="Act as this address.")(function)
    return _shared("--hub", metavar="HUB", help="Use this hub: its name, owner/name, a Git URL or a path.")(function)


def common_options(function: Function) -> Function:
    return hub_options(json_option(function))


def doorbell_options(function: Function) -> Function:
    function = _shared("--doorbell-credentials", metavar="FILE", help="A NATS .creds file for the doorbell.")(function)
    text = "The NATS server that announces mail, or off. Also AIM_DOORBELL, or settings.json."
    return _shared("--doorbell", metavar="URL", help=text)(function)


def dry_run_option(function: Function) -> Function:
    return click.option("--dry-run", is_flag=True, help="Change nothing, and explain each verdict.")(function)


def postmaster_options(function: Function) -> Function:
    notify = "Run this shell command when there is new mail for a person. The facts are in its environment."
    api_url = "The API of GitHub Enterprise (https://HOST/api/v3) or Gitea (https://HOST/api/v1)."
    function = click.option("--notify", metavar="COMMAND", help=notify)(function)
    return click.option("--api-url", metavar="URL", help=api_url)(function)


def _parameter(action: type[Action[Any]], name: str, given: Input) -> click.Parameter:
    kind, default = action.kind_of(name), getattr(action, name, None)
    may_be_none = NoneType in get_args(kind)
    kind = get_args(kind)[0] if get_origin(kind) in (Union, UnionType) else kind
    if many := get_origin(kind) is Sequence:
        kind = get_args(kind)[0]
    if get_origin(kind) is Literal:
        kind = click.Choice(get_args(kind), case_sensitive=False)
    settings: dict[str, Any] = {"metavar": given.metavar, "required": not action.is_optional(name)}
    settings["type"] = click.IntRange(given.least, given.most) if kind is int else kind
    if given.positional:
        return click.Argument([name], nargs=-1 if many else 1, **settings)
    flags = given.flags(name)
    if kind is bool:
        flags[0] += f"/--no-{flags[0][2:]}" * may_be_none
        return click.Option([*flags, name], is_flag=True, default=default, help=given.help)
    settings |= {"default": default, "show_default": True} if default else {}
    settings |= {"is_flag": False, "flag_value": given.bare} if given.bare else {}
    return click.Option([*flags, name], multiple=many, help=given.help, **settings)


def command_for(
    action: type[Action[Any]], perform: Callable[..., int] | None = None, kind: type[click.Command] = click.Command
) -> click.Command:
    """`perform` is given the action, and any options that are added to the command afterwards."""

    def run(**values: Any) -> int:
        source = click.get_current_context().get_parameter_source
        more = {name: values.pop(name) for name in values.keys() - action.fields - {"body_file"}}
        given = {name: value for name, value in values.items() if source(name) != ParameterSource.DEFAULT}
        return (perform or context.perform)(context.typed_action(action, given), **more)

    parameters = [_parameter(action, name, given) for name, given in action.inputs().items() if given.listed]
    if "body" in action.fields:
        text = "Read the body from FILE, or from stdin if FILE is -."
        parameters.insert(0, click.Option(["--body-file"], metavar="FILE", help=text))
    command = kind(action.command.split()[-1], callback=run, params=parameters, help=action.__doc__)
    return common_options(doorbell_options(command) if action.command in _RINGING else command)
