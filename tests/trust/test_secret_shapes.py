import json

import pytest

from chalkboard.base.errors import Refused
from chalkboard.format import secrets

# Assembled here so that no scanner finds a credential in this file.
FILL = "a1B2c3D4e5" * 10
BEGIN, END = (f"-----{word} OPENSSH PRIVATE" + " KEY-----" for word in ("BEGIN", "END"))
KEY = f"{BEGIN}\n{FILL[:70]}\n{END}\n"


@pytest.mark.parametrize(
    "secret",
    [
        KEY,
        KEY.replace("\n", "\r\n"),
        KEY.replace("\n", "\n> "),
        KEY.replace("\n", " "),
        KEY.replace("OPENSSH ", ""),
        f"{BEGIN}\n{FILL[:70]}",
        f"{BEGIN}\ndummy key\n{END}",
        json.dumps({"private_key": KEY}),
        KEY.replace("OPENSSH", "RSA").replace("\n", "\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00\n\n", 1),
        KEY.replace("OPENSSH", "PGP").replace("KEY", "KEY BLOCK"),
        "AGE-SECRET-KEY-1" + FILL[:58].upper(),
        f"https://x:ghp_{FILL[:36]}@example.com/a.git",
        json.dumps(f"\nghs_{FILL[:36]}"),
        f"TOKEN=github_pat_{FILL[:82]}",
        f"glpat-{FILL[:20]}",
        "AKIA" + FILL[:16].upper(),
        f"aws_secret_access_key = {FILL[:40]}",
        f"AIza{FILL[:35]}",
        f"sk-ant-api03-{FILL[:90]}",
        f"`sk-proj-{FILL[:80]}`",
        f"xoxb-1234567890-{FILL[:24]}",
        f"sk_live_{FILL[:24]}",
        f"hf_{FILL[:34]}",
        f"npm_{FILL[:36]}",
    ],
    ids=lambda secret: "".join(filter(str.isalpha, secret[:12])),
)
def test_a_secret_is_refused_by_line_without_its_value(secret):
    with pytest.raises(Refused, match="Line 3 of the body") as refusal:
        secrets.refuse(f"Use this:\n\n{secret}\nThanks", "the body")
    assert FILL[:8].lower() not in str(refusal.value).lower()


@pytest.mark.parametrize(
    "text",
    [
        f"The file starts with {BEGIN} and must stay out of the repository.",
        f"Look for `{BEGIN}`\nin the logs.",
        "Tokens start with ghp_ or sk-ant-, like ghp_xxxx.",
        "AKIA" + "IOSFODNN7EXAMPLE",
        f"task-{FILL[:48]} and disk-{FILL[:48]}",
        f"{FILL}AIza{FILL}",
        "npm_config_registry and hf_hub_download",
        "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl",
        f"-----BEGIN CERTIFICATE-----\n{FILL}",
    ],
)
def test_talk_about_secrets_passes(text):
    assert secrets.find(text) is None


def test_the_earliest_secret_is_named():
    assert secrets.find(f"\nnpm_{FILL[:36]}\n{KEY}") == ("an npm token", 2)
