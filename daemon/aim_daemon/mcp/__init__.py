"""The MCP door. Its modules need the `mcp` extra."""

from importlib.util import find_spec

from chalkboard.base import missing_extra

if not find_spec("mcp"):
    raise missing_extra("The MCP server", "mcp")
