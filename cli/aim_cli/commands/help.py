import click


@click.command("help")
@click.argument("words", nargs=-1, metavar="[COMMAND]...")
@click.pass_context
def command(ctx: click.Context, words: tuple[str, ...]) -> None:
    """List every command, or explain COMMAND."""
    ctx = ctx.find_root()
    for word in words:
        if not isinstance(ctx.command, click.Group):
            break
        name, found, _ = ctx.command.resolve_command(ctx, [word])
        ctx = click.Context(found or ctx.command, parent=ctx, info_name=name)
    if words or not isinstance(ctx.command, click.Group):
        return click.echo(ctx.get_help())
    formatter = ctx.make_formatter()
    ctx.command.format_commands(ctx, formatter)
    return click.echo(formatter.getvalue(), nl=False)
