"""The README's install line, run with the real installers on this checkout's last commit. They download."""

import os
import re
import shlex
import subprocess
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]


def install(installer, folder, environment):
    """Gives the `aim` that it installed under `folder`. `environment` must lead to the user's package index."""
    readme = (CHECKOUT / "README.md").read_text(encoding="utf-8")
    line = re.search(r"^uv tool install .*", readme, re.MULTILINE)[0]
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=CHECKOUT, env=environment, text=True).strip()
    words = shlex.split(re.sub(r'git\+[^"]+', f"git+{CHECKOUT.as_uri()}@{commit}", line), comments=True)
    places = dict.fromkeys(("UV_TOOL_DIR", "PIPX_HOME"), "tools") | {"PIPX_MAN_DIR": "man"}
    places |= dict.fromkeys(("UV_TOOL_BIN_DIR", "PIPX_BIN_DIR"), "bin")
    variables = environment | {name: str(folder / place) for name, place in places.items()}
    variables["PIPX_DEFAULT_BACKEND"] = "pip"  # it would hand the work to uv
    subprocess.run(words if installer == "uv" else ["pipx", *words[2:]], env=variables, check=True)
    return folder / "bin" / ("aim.exe" if os.name == "nt" else "aim")
