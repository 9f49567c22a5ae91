"""The sizes past which input is refused."""

BODY_BYTES = 1 << 20
SUBJECT_CHARACTERS = 500
HEADER_BYTES = 64 << 10
RECIPIENTS = 1000
ATTACHMENT_BYTES = 10 << 20
ATTACHMENTS = 20
PATTERNS = 500
PATTERN_BYTES = 500
# The largest file that is read as mail: a full body as UTF-16 or sealed, under a full header.
FILE_BYTES = 2 * (BODY_BYTES + HEADER_BYTES)
