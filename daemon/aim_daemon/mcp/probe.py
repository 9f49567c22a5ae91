"""Starting a registered server as a host would, and calling a tool that changes nothing."""

import asyncio
import os
import tempfile
from pathlib import Path

from mcp import Client, StdioServerParameters, stdio_client
from mcp.types import CallToolResult

from chalkboard.base import Refused, one_line, theirs

_PATIENCE = 60


def call_a_tool(words: list[str], folder: Path) -> str:
    """The address that the server acts as. Raises Refused."""
    parameters = StdioServerParameters(command=words[0], args=words[1:], cwd=folder, env=dict(os.environ))
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as errors:

        async def call() -> CallToolResult:
            async with asyncio.timeout(_PATIENCE), Client(stdio_client(parameters, errors)) as client:
                return await client.call_tool("inbox", {"limit": 1})

        try:
            result = asyncio.run(call())
        except Exception as error:
            errors.seek(0)
            said = one_line(errors.read().strip()[-300:] or type(error).__name__)
            raise Refused(f"the server did not answer: {said}", "Run " + theirs("setup") + " again.") from None
    answer = result.structured_content or {}
    if result.is_error:
        failure = answer.get("error", {})
        raise Refused(f"its inbox tool failed: {failure.get('cause')}", failure.get("hint", ""))
    return str(answer["team"])
