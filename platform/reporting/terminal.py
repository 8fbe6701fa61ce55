"""What a sweep or a report prints at its end: the fronts and the answer, on one screen of 80 by 24."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import numpy as np
from rich.cells import cell_len, set_cell_size

from platform.console import out
from platform.reporting.fronts_view import FrontsView, MethodView, ModelView
from platform.reporting.headline import and_list, headline
from platform.reporting.table import Number, digits_for, setting_text
from trainables.metrics.names import title

SCREEN_LINES = 24
LINES_AFTER = 2  # for the sweep's note on failed trials or on resuming, and the prompt
FEWEST_ROWS = 2
GUTTER = "  "
MARKS = {"*": "* reads the group", "†": "† predicts the majority", "‡": "‡ not ranked"}


@dataclass(frozen=True)
class _Column:
    head: str
    cells: list[str]
    is_number: bool = True

    @property
    def width(self) -> int:
        return max(map(cell_len, [self.head, *self.cells]))

    def lines(self) -> list[str]:
        padded = [(text, " " * (self.width - cell_len(text))) for text in [self.head, *self.cells]]
        return [space + text if self.is_number else text + space for text, space in padded]


def print_ending(views: Sequence[FrontsView], answer: str, page: Path) -> None:
    """Print as many rows of the fronts as there is room for, and then the answer and where the page is."""
    last = f"Report: {page}"
    room = SCREEN_LINES - LINES_AFTER - -(-cell_len(last) // out.width)
    table: list[str] = []
    if views and views[0].pooled:
        table = _study_table(views, room // 2)
        answer = _answers_that_fit(views, answer, room - len(table))
    elif views:
        table = _fronts_table(views[0], room - len(_wrapped(answer)))
    for line in [*table, *(_wrapped(answer) if out.is_terminal else [answer]), last]:
        out.print(line)


def _wrapped(text: str) -> list[str]:
    return textwrap.wrap(_printable(text), out.width, break_on_hyphens=False)


def _printable(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def _name(text: str) -> str:
    """A name is never broken over lines. One that would fill half the screen is cut short."""
    text, most = _printable(text), out.width // 2
    return text if cell_len(text) <= most else set_cell_size(text, most - 1) + "…"


def _fits(columns: Sequence[_Column]) -> bool:
    return sum(column.width for column in columns) + len(GUTTER) * (len(columns) - 1) <= out.width


def _lines(columns: Sequence[_Column]) -> list[str]:
    """The first column, and as many of the others as fit."""
    count = next((count for count in range(len(columns), 1, -1) if _fits(columns[:count])), 1)
    return [GUTTER.join(cells).rstrip() for cells in zip(*(column.lines() for column in columns[:count]), strict=True)]


def _marks(labels: Sequence[str]) -> str:
    return "".join(f"; {words}" for mark, words in MARKS.items() if any(mark in label for label in labels))


def _fronts_table(view: FrontsView, room: int) -> list[str]:
    """Every method's knee, and then points that are spread evenly along the fronts, in `room` lines."""
    ranking = [entry.name for entry in view.folds[0].ranking]
    methods = sorted(view.methods, key=lambda method: [*ranking, method.name].index(method.name))
    points = sum(len(method.front) for method in methods)
    footer: list[str] = []
    for name in (name for name in view.objective_gaps if name in view.floor):
        footer.append(f"{title(name)} {Number(view.floor[name], digits=digits_for([view.floor[name]]))}")
    footer = _wrapped(f"Noise floor: {', '.join(footer)}") if footer else []
    for count in range(min(points, max(room, FEWEST_ROWS)), 0, -1):
        rows = _spread(methods, count)
        marks = [model.choice[0].entry.label(model.choice[0].trial).removeprefix(own.name) for own, model in rows]
        some = f" ({len(rows)} of {points} points)" if len(rows) < points else ""
        lines = _wrapped(f"The fronts on test, chosen on validation{some}{_marks(marks)}")
        lines += [*_lines(_front_columns(view, [model for _, model in rows], marks))]
        lines += [*footer, ""] if count > len(methods) or count == points else []  # a method's knee matters more
        if len(lines) <= room or count <= FEWEST_ROWS:
            break
    return lines


def _spread(methods: list[MethodView], count: int) -> list[tuple[MethodView, ModelView]]:
    """`count` points: the knees first, and then the same number of others from each front that has so many."""
    turns = zip_longest(*([place] * len(method.front) for place, method in enumerate(methods)))
    taken = [place for turn in turns for place in turn if place is not None][:count]
    rows = []
    for place, method in enumerate(methods):
        if place in taken:
            others = [model for model in method.front if not model.is_knee]
            kept = [others[round(at)] for at in np.linspace(0, len(others) - 1, taken.count(place) - 1)]
            rows += [(method, model) for model in method.front if model.is_knee or model in kept]
    return rows


def _front_columns(view: FrontsView, models: list[ModelView], marks: list[str]) -> list[_Column]:
    """With intervals if they fit, and then with as many of the searched settings as fit."""
    names = []
    for model, own in zip(models, marks, strict=True):
        is_among_others = model.is_knee and len(model.choice[0].entry.front) > 1
        names.append(_name(model.name) + own + (" (knee)" if is_among_others else ""))
    plain = [_Column("Trial", names, is_number=False)]
    with_limits = list(plain)
    for name in view.info.objectives:
        intervals = [model.intervals[name] for model in models]
        numbers = [Number(*found, digits=digits_for([own.value for own in intervals])) for found in intervals]
        plain.append(_Column(_printable(title(name)), [number.text for number in numbers]))
        with_limits.append(_Column(_printable(title(name)), [str(number) for number in numbers]))
    columns = with_limits if _fits(with_limits) else plain
    searched = [
        [_printable(f"{key}={setting_text(trial.settings[key])}") for key in entry.searched]
        for ((entry, trial),) in (model.choice for model in models)
    ]
    most = max(map(len, searched))
    for count in range(most, 0, -1):
        head = "Settings" if count == most else "Some settings"
        settings = _Column(head, [" ".join(own[:count]) for own in searched], is_number=False)
        if _fits([*columns, settings]):
            return [*columns, settings]
    return columns


def _study_table(views: Sequence[FrontsView], room: int) -> list[str]:
    """Methods by data sets, at the knees."""
    labels = {method.name: method.label for view in views for method in view.methods}
    names = list(labels)[: max(room - 4, FEWEST_ROWS)]
    columns = [_Column("Method", [_name(labels[name]) for name in names], is_number=False)]
    for view in views:
        knees, cells = {method.name: method.knee for method in view.methods}, []
        for name in names:
            values = [knees[name].value("test", objective) for objective in view.info.objectives if name in knees]
            cells.append(" ".join(Number(value, digits=digits_for([value])).text for value in values))
        columns.append(_Column(_name(view.info.data_name), cells))
    objectives = "; or ".join(dict.fromkeys(and_list([title(name) for name in view.info.objectives]) for view in views))
    heading = "Test" if len(names) == len(labels) and _fits(columns) else "Part of the table: test"
    marks = _marks([labels[name].removeprefix(name) for name in names])
    return [*_wrapped(f"{heading} {objectives}, at the validation knees{marks}:"), *_lines(columns), ""]


def _answers_that_fit(views: Sequence[FrontsView], answer: str, room: int) -> str:
    """A data set's answer is printed whole or not at all, since its last sentences say who was harmed."""
    if len(_wrapped(answer)) <= room:
        return answer
    answers = [headline(view.pooled.finding) for view in views if view.pooled]
    closing = answer.removeprefix(" ".join(answers))  # says whether the study is complete
    for count in range(len(answers) - 1, -1, -1):
        left = and_list([view.info.data_name for view in views[count:]])
        text = " ".join([*answers[:count], f"For the answer on {left}, see the report."]) + closing
        if len(_wrapped(text)) <= room:
            break
    return text
