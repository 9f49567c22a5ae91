import click

from aim_cli import context, parsing
from chalkboard.actions.task.plan import LoadPlan
from chalkboard.base import Refused, decode, limits


def _perform(action: LoadPlan, file: str) -> int:
    try:
        with click.open_file(file, "rb") as opened:
            content = opened.read(4 * limits.PLAN_BYTES + 4)
        text = decode(content)
    except OSError as error:
        raise Refused(f"The plan {file} cannot be read: {error.strerror}.", "Check its path.") from None
    except UnicodeError:
        raise Refused(f"The plan {file} is not UTF-8 or UTF-16 text.", "Save it as UTF-8.") from None
    return context.perform(action.replace(text=text, file_name=file))


command = parsing.command_for(LoadPlan, _perform)
command.params.insert(0, click.Argument(["file"]))
