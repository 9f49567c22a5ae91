"""What every layer uses: errors, hints, text, time, ids, addresses, limits and durable files."""

from chalkboard.base.environment import Environment
from chalkboard.base.errors import BadUsage, ChalkboardError, Ending, Refused, TryLater, missing_extra
from chalkboard.base.hints import Hint, Wording, do, theirs, tip
from chalkboard.base.record import Record
from chalkboard.base.text import count, decode, first_few, first_lines, inert, inert_json, mention, one_line, quote
