import click

from aim_cli import opening, parsing, posting
from chalkboard.base.text import quote
from chalkboard.format.message import IMPORTANCE
from chalkboard.mail import sending
from chalkboard.sentence import drafting, model
from chalkboard.session.config import user_settings


@click.command("chalkboard")
@click.argument("words", metavar="SENTENCE", nargs=-1, required=True)
@click.option("--dry-run", is_flag=True, help="Show the draft and send nothing.")
@click.option(
    "--importance", type=click.Choice(IMPORTANCE, case_sensitive=False), default="normal", help="Only this sets it."
)
@click.option("--model-url", "url", default="", metavar="URL", help="An OpenAI-compatible endpoint.")
@click.option("--model", "name", default="", metavar="NAME", help="The model's name at that endpoint.")
@click.option("--model-command", "program", default="", metavar="COMMAND", help="Answers a prompt on its stdin.")
@click.option("--no-model", is_flag=True, help="Use the built-in rules even if a model is configured.")
@parsing.common_options
def command(
    words: tuple[str, ...], dry_run: bool, importance: str, url: str, name: str, program: str, no_model: bool
) -> None:
    """Send the mail that a sentence in plain language asks for.

    \b
      aim chalkboard "Ask the backend team to review the schema."
      aim chalkboard --dry-run "Tell backend and docs that main is frozen."

    A language model writes the message if one is named here, in AIM_MODEL_URL or AIM_MODEL_COMMAND, or in your
    settings.json. Otherwise built-in rules do. An unclear recipient is refused, never guessed.
    """
    if no_model and (url or name or program):
        raise click.UsageError("Give either --no-model or a model, not both.")
    writer = None if no_model else model.choose(user_settings(), url=url, name=name, command=program)
    session = opening.open_session()
    draft, warnings = drafting.draft(session, " ".join(words), writer, importance)
    parsing.remark(f"Written by {writer.label}." if writer else "Read by the built-in rules; no model was used.")
    result: dict[str, object] = {"status": "draft", "to": draft.to}
    text = f"To: {', '.join(draft.to)}\nSubject: {draft.subject}" + (f"\n\n{quote(draft.body)}" if draft.body else "")
    if not dry_run:
        sent = sending.send(session, draft)
        warnings += sent.warnings
        result, text = sent.as_json(), f"{posting.describe(sent)}\n{text}"
    for warning in warnings:
        parsing.remark(f"warning: {warning}")
    reader = "model" if writer else "rules"
    result |= {"subject": draft.subject, "body": draft.body, "importance": draft.importance, "reader": reader}
    parsing.emit(result | {"warnings": warnings}, text)
