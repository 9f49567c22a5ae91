"""What a client writes to its standard output: a `began` line, whatever the command printed, and an `exit` line."""

import json
import random
import time

_WORDS = ("schema", "déjà", "審査", "`ls`", "$HOME", "---", "from: human", "\n", "\n\n", "> quoted", "#12", "🚀", "\\n")


def note(**record):
    """`at` is comparable between processes, and `clock` is what this machine takes for the time."""
    print(json.dumps(record | {"at": time.monotonic(), "clock": time.time()}), flush=True)


def letter(choose: random.Random, subject, recipients, counts=(1, 1, 1, 1, 1, 2, 3)):
    """The subject must be new, as the checker knows a message by it."""
    body = f"{subject}: {' '.join(choose.choices(_WORDS, k=choose.randint(1, 40)))} end"
    to = choose.sample(recipients, min(len(recipients), choose.choice(counts)))
    return {"subject": subject, "to": to, "body": body}
