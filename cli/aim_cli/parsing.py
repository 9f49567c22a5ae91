"""What every command shares: lazy loading, the common options, and printing."""

import gc
from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeVar

import click

from aim_cli.output import chosen
from aim_cli.output import emit as emit
from aim_cli.output import remark as remark
from aim_cli.output import wants_json as wants_json

Function = TypeVar("Function", bound=Callable[..., Any])


class Commands(click.Group):
    """A group whose commands are the modules of `package`, each imported only when it is run."""

    def __init__(self, *args: Any, package: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.package = package

    def list_commands(self, ctx: click.Context) -> list[str]:
        import pkgutil

        return sorted(module.name for module in pkgutil.iter_modules(import_module(self.package).__path__))

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        typed = args[0]
        if not typed.startswith("-") and not ctx.resilient_parsing and not self.get_command(ctx, typed):
            from difflib import get_close_matches

            names = {name: name for name in self.list_commands(ctx)}
            if isinstance(mail := self.get_command(ctx, "mail"), Commands):  # `aim send` is the commonest slip
                names = {name: f"mail {name}" for name in mail.list_commands(ctx)} | names
            names |= {"inbox": names["check"]} if "check" in names and "send" in names else {}
            if near := get_close_matches(typed, names, 1, 0.7):
                ctx.fail(f"No such command {typed!r}. Did you mean `{ctx.command_path} {names[near[0]]}`?")
        return super().resolve_command(ctx, args)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if not (cmd_name.isalpha() and cmd_name.isascii()):
            return None
        module = f"{self.package}.{cmd_name}"
        try:
            found: click.Command = import_module(module).command
        except ModuleNotFoundError as error:
            if error.name != module:
                raise
            return None
        if not gc.isenabled() and not isinstance(found, Commands):
            gc.freeze()
            gc.enable()
        return found


def _remember(ctx: click.Context, option: click.Parameter, value: object) -> None:
    if value not in (None, False):
        chosen[str(option.name)] = value


def _shared(*names: str, **settings: Any) -> Callable[[Function], Function]:
    return click.option(*names, expose_value=False, callback=_remember, **settings)


def json_option(function: Function) -> Function:
    return _shared("--json", is_flag=True, is_eager=True, help="Print the result as JSON.")(function)


def hub_options(function: Function) -> Function:
    function = _shared("--as", "address", metavar="ADDRESS", help="Act as this address.")(function)
    return _shared("--hub", metavar="HUB", help="Use this hub: owner/name, a Git URL or a path.")(function)


def common_options(function: Function) -> Function:
    return hub_options(json_option(function))


def chosen_hub() -> str | None:
    return chosen.get("hub")


def chosen_address() -> str | None:
    return chosen.get("address")
