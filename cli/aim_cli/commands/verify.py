from pathlib import Path

import click

from aim_cli import opening, parsing
from chalkboard.base.text import count, one_line
from chalkboard.export import manifest, signers

_MOST_LISTED = 50


@click.command("verify")
@click.argument("bundle", type=Path)
@click.option(
    "--signer", metavar="WHO", help="Who must have signed: a team, a public key file or a SHA256: fingerprint."
)
@parsing.common_options
def command(bundle: Path, signer: str | None) -> None:
    """Check the folder BUNDLE, which `aim export` wrote, against its manifest.

    Names every changed, missing or added file. Anyone can write a new manifest and sign it with a key of their own,
    so only --signer shows where a bundle came from. Exits 1 if any check fails. No hub is needed unless WHO is a team.

    \b
      aim verify review --signer backend
    """
    expected = None if signer is None else signers.fingerprints(signer, opening.open_session)
    verdict = manifest.verify(bundle, expected)
    parsing.emit(verdict._asdict(), _describe(verdict, one_line(signer or "", 120)))
    if not verdict.ok:
        raise click.exceptions.Exit(1)


def _describe(verdict: manifest.Verification, signer: str) -> str:
    lines = []
    for fault, names in (("changed", verdict.changed), ("missing", verdict.missing), ("added", verdict.added)):
        lines += [f"{fault}: {one_line(name)}" for name in names[:_MOST_LISTED]]
        if len(names) > _MOST_LISTED:
            lines.append(f"{fault}: {len(names) - _MOST_LISTED:,} more; --json lists them all")
    files = "The files differ from the manifest." if lines else f"{count(verdict.files, 'file')} intact."
    signature = {
        "none": f"Not signed, though {signer} was expected." if signer else "Not signed, so anyone could have made it.",
        "invalid": "The signature does not hold: manifest.json or manifest.sig.json was changed.",
        "some_key": f"Signed by some key, {verdict.fingerprint}. To check whose it is, add --signer.",
        "expected": f"Signed by the expected signer, {signer}.",
        "unexpected": f"Signed by {verdict.fingerprint}, which is not the expected signer, {signer}.",
    }[verdict.signature]
    return "\n".join([*lines, f"{'ok' if verdict.ok else 'FAILED'}: {files} {signature}"])
