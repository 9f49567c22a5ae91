"""Small helpers for tests of conversations."""

from chalkboard.format import documents
from tests.support import schemas


def letter(body="", **header):
    """A message file as a person would commit it. `sender` stands for `from`."""
    lines = "".join(f"{'from' if key == 'sender' else key}: {value}\n" for key, value in header.items())
    return f"---\n{lines}---\n\n{body}\n"


def old_letter(subject, sender=None):
    """A message as the first-generation scripts wrote it."""
    return (f"**From:** {sender}\n" if sender else "") + f"**Subject:** {subject}\n\n---\n\nThe details.\n"


def standings(agent, message_id, **options):
    found = agent.json("mail", "status", message_id, **options)
    return {standing.pop("recipient"): standing for standing in found["recipients"]}


def states(agent, message_id, **options):
    return {name: standing["state"] for name, standing in standings(agent, message_id, **options).items()}


def refusal(agent, *arguments, **options):
    return agent.json(*arguments, status=1, **options)["error"]


def ids_of(messages):
    return [message["id"] for message in messages]


def validate_files(world, folder, schema):
    paths = world.files(folder)
    assert paths
    for path in paths:
        schemas.validate(schema, documents.load(world.read(path)))
