from pathlib import Path
from typing import Annotated

from chalkboard.actions import Action, Answer, Input, Sandboxed, argument
from chalkboard.base import Refused, count, one_line
from chalkboard.export import bundle, manifest
from chalkboard.export.manifest import Verification
from chalkboard.session import Session

_MOST_LISTED = 50


class VerifyBundle(Action[Verification], command="verify", sandboxed=Sandboxed.RUNS):
    """Check the folder BUNDLE, which `aim export` wrote, against its manifest.

    Names every changed, missing or added file. Anyone can write a new manifest and sign it with a key of their own,
    so only --signer shows where a bundle came from. Exits 1 if any check fails. No hub is needed unless WHO is a team.

    \b
      aim verify review --signer backend
    """

    bundle: Annotated[Path, argument()]
    signer: Annotated[
        str | None, Input("Who must have signed: a team, a public key file or a SHA256: fingerprint.", "WHO")
    ] = None

    def run(self, session: Session) -> Answer[Verification]:
        expected = None if self.signer is None else bundle.fingerprints(self.signer, session)
        found = manifest.verify(session.environment.path(self.bundle), expected)
        text = _describe(found, one_line(self.signer or "", 120))
        return Answer(found, found._asdict(), text, None if found.ok else Refused(text))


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
