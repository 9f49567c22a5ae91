"""The sizes past which input is refused."""

BODY_BYTES = 1 << 20
SUBJECT_CHARACTERS = 500
HEADER_BYTES = 64 << 10
RECIPIENTS = 1000
ATTACHMENT_BYTES = 10 << 20
ATTACHMENTS = 20
TASK_TITLE_CHARACTERS = 200
TASK_BODY_BYTES = 64 << 10
TASK_DEPENDENCIES = 500
TASK_PATTERNS = 100
NOTE_CHARACTERS = 2000  # of a task's note, a reason or a decision
PLAN_TASKS = 1000
PLAN_BYTES = 8 << 20
PATTERNS = 500
PATTERN_BYTES = 500
# Past these, a folder on the hub is not read.
FOLDER_DEPTH = 100
TREE_BYTES = 64 << 20
REPEATED_PATHS = 100_000  # that one commit may spell beyond what its trees store
PATH_COST = 100  # the bytes that a path counts for, beside its own
# The largest file that is read as mail: a full body as UTF-16 or sealed, under a full header.
FILE_BYTES = 2 * (BODY_BYTES + HEADER_BYTES)
