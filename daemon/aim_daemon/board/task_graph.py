"""The geometry of tasks: each in a column to the right of all that it comes after, and joined to them by lines."""

from collections.abc import Mapping, Sequence
from statistics import mean
from typing import NamedTuple

from chalkboard.rules.task_state import Task

WIDTH, HEIGHT = 196, 62
_ACROSS, _DOWN = 44, 12  # the gaps
_COLUMNS = 5


class Box(NamedTuple):
    task: Task
    x: int
    y: int


class Link(NamedTuple):
    before: str
    after: str
    line: str


class Drawing(NamedTuple):
    boxes: list[Box]
    links: list[Link]
    loose: list[Task]  # shown without lines
    left_out: int

    @property
    def size(self) -> tuple[int, int]:
        return max(box.x for box in self.boxes) + WIDTH, max(box.y for box in self.boxes) + HEIGHT


def _line(source: Box, target: Box) -> str:
    def bend(x: int, y: float, to_y: float) -> str:
        return f"C{x + _ACROSS / 2},{y} {x + _ACROSS / 2},{to_y} {x + _ACROSS - 6},{to_y}"

    x, y, end = source.x + WIDTH, source.y + HEIGHT / 2, target.y + HEIGHT / 2
    last_gap = target.x - _ACROSS
    if x == last_gap:
        return f"M{x},{y} {bend(x, y, end)}"
    # Between two rows, so that it does not seem to touch the tasks that it passes.
    lane = source.y + HEIGHT + _DOWN / 2
    return f"M{x},{y} {bend(x, y, lane)} H{last_gap} {bend(last_gap, lane, end)}"


def _boxes(tasks: Sequence[Task], before: Mapping[str, list[str]], rows: int) -> dict[str, Box]:
    """Column by column. A task is drawn only if one that it comes after is, unless it is in the first."""
    boxes: dict[str, Box] = {}
    passed: set[str] = set()
    for column in range(_COLUMNS):
        due = [task for task in tasks if task.key not in passed and passed.issuperset(before[task.key])]
        passed.update(task.key for task in due)
        beside = {task.key: [boxes[key].y for key in before[task.key] if key in boxes] for task in due}
        chosen = [task for task in due if beside[task.key] or not column][:rows]
        step, row = HEIGHT + _DOWN, 0
        for place, task in enumerate(sorted(chosen, key=lambda task: mean(beside[task.key] or [0]))):
            row = min(max(row, int(mean(beside[task.key] or [0]) // step)), rows - len(chosen) + place)
            boxes[task.key] = Box(task, column * (WIDTH + _ACROSS), row * step)
            row += 1
    return boxes


def draw(tasks: Sequence[Task], rows: int) -> Drawing:
    """As many of `tasks` as fit in that many rows, the first ones first."""
    keys = {task.key for task in tasks}
    before = {task.key: [key for key in task.after if key in keys] for task in tasks}
    awaited = {key for listed in before.values() for key in listed}
    boxes = _boxes([task for task in tasks if before[task.key] or task.key in awaited], before, rows)
    links = [
        Link(key, box.task.key, _line(boxes[key], box))
        for box in boxes.values()
        for key in before[box.task.key]
        if key in boxes
    ]
    unlinked = [task for task in tasks if not (before[task.key] or task.key in awaited)]
    loose = unlinked[: _COLUMNS * (1 if boxes else 2)]
    return Drawing(list(boxes.values()), links, loose, len(tasks) - len(boxes) - len(loose))
