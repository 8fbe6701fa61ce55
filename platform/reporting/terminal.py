"""What a sweep or a report prints at its end: the fronts, and then the answer on the last screen."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import numpy as np
from rich.cells import cell_len, set_cell_size

from platform.console import out
from platform.fronts.analysis import Analysis
from platform.fronts.methods import Choice, PooledMethod
from platform.fronts.study import StudyAnalysis
from platform.reporting.answer import Answer
from platform.reporting.glossary import terms_in
from platform.reporting.table import Number, digits_for, setting_text
from trainables.base.errors import and_list
from trainables.metrics.names import title

SHOWN_POINTS = 6  # of the fronts, unless there are more methods
GUTTER = "  "
MARKS = {"*": "* reads the group", "‡": "‡ not ranked"}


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


def print_ending(study: StudyAnalysis, answers: Sequence[Answer], page: Path) -> None:
    """Print the fronts, the answer and where the page is. Of several answers, it prints the sentences and who lost."""
    said = [" ".join([own.sentence, *own.findings[:1]]) for own in answers] if answers[1:] else answers[0].findings
    lines = [*([] if answers[1:] else _opening(answers[0])), *(line for text in said for line in _wrapped(text))]
    terms = terms_in(" ".join(lines), [entry for fold in study.folds for entry in fold.finished])
    lines += _wrapped(" ".join(f"{term}: {meaning}." for term, meaning in terms.items()))
    if study.datasets and study.is_single:
        lines = [*_fronts_table(study.datasets[0]), "", *lines]
    elif study.datasets:
        lines = [*_study_table(study.datasets), "", *lines]
    for line in [*lines, f"Report: {page}"]:
        out.print(line)


def _opening(answer: Answer) -> list[str]:
    if not (table := answer.table):
        return _wrapped(answer.sentence)
    cells = [[_printable(str(cell)) for cell in column] for column in zip(*table.rows, strict=True)]
    columns = [_Column(head, own, head != table.header[0]) for head, own in zip(table.header, cells, strict=True)]
    return [*_wrapped(answer.sentence), "", *_lines(columns), *_wrapped(table.caption), ""]


def _wrapped(text: str) -> list[str]:
    """In a file or a pipe, a paragraph stays on one line."""
    return textwrap.wrap(_printable(text), out.width if out.is_terminal else len(text) + 1, break_on_hyphens=False)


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


def _fronts_table(analysis: Analysis) -> list[str]:
    """Every method's knee, and points that are spread evenly along the fronts."""
    methods, floors = analysis.leaders_first, {n: analysis.floor[n] for n in analysis.gaps if n in analysis.floor}
    rows, points = _spread(methods, max(len(methods), SHOWN_POINTS)), sum(len(own.front) for own in methods)
    some = f" ({len(rows)} of {points} points)" if len(rows) < points else ""
    marks = _marks([method.label.removeprefix(method.name) for method in methods])
    floor = ", ".join(f"{title(name)} {Number(value, digits=digits_for([value]))}" for name, value in floors.items())
    heading = _wrapped(f"The fronts on test rows, chosen on validation{some}{marks}")
    return [*heading, *_lines(_front_columns(analysis, rows)), *_wrapped(floor and f"Noise floor: {floor}")]


def _spread(methods: list[PooledMethod], count: int) -> list[tuple[PooledMethod, Choice]]:
    """`count` points: the knees first, and then the same number of others from each front that has so many."""
    turns = zip_longest(*([place] * len(method.front) for place, method in enumerate(methods)))
    taken = [place for turn in turns for place in turn if place is not None][:count]
    rows = []
    for place, method in enumerate(methods):
        if place in taken:
            others = [model for model in method.front if model != method.knee]
            kept = [others[round(at)] for at in np.linspace(0, len(others) - 1, taken.count(place) - 1)]
            rows += [(method, model) for model in method.front if model == method.knee or model in kept]
    return rows


def _front_columns(analysis: Analysis, rows: list[tuple[PooledMethod, Choice]]) -> list[_Column]:
    """With intervals if they fit, and then with as many of the searched settings as fit."""
    names = []
    for method, model in rows:
        knee = " (knee)" if model == method.knee and len(method.front) > 1 else ""
        names.append(_name(method.front[model]) + method.label.removeprefix(method.name) + knee)
    plain = [_Column("Trial", names, is_number=False)]
    with_limits = list(plain)
    for name in analysis.objectives:
        intervals = [analysis.interval(model, name) for _, model in rows]
        numbers = [Number(*found, digits=digits_for([own.value for own in intervals])) for found in intervals]
        plain.append(_Column(_printable(title(name)), [number.text for number in numbers]))
        with_limits.append(_Column(_printable(title(name)), [str(number) for number in numbers]))
    columns = with_limits if _fits(with_limits) else plain
    searched = [
        [_printable(f"{key}={setting_text(trial.settings[key])}") for key in entry.searched]
        for ((entry, trial),) in (model for _, model in rows)
    ]
    most = max(map(len, searched))
    for count in range(most, 0, -1):
        head = "Settings" if count == most else "Some settings"
        settings = _Column(head, [" ".join(own[:count]) for own in searched], is_number=False)
        if _fits([*columns, settings]):
            return [*columns, settings]
    return columns


def _study_table(datasets: Sequence[Analysis]) -> list[str]:
    """Methods by data sets, at the knees."""
    labels = {method.name: method.label for analysis in datasets for method in analysis.leaders_first}
    names = list(labels)
    columns = [_Column("Method", [_name(labels[name]) for name in names], is_number=False)]
    for analysis in datasets:
        knees, cells = {method.name: method.knee for method in analysis.methods}, []
        for name in names:
            values = [analysis.value(knees[name], objective) for objective in analysis.objectives if name in knees]
            cells.append(" ".join(Number(value, digits=digits_for([value])).text for value in values))
        columns.append(_Column(_name(analysis.name), cells))
    objectives = "; or ".join(
        dict.fromkeys(and_list([title(name) for name in analysis.objectives]) for analysis in datasets)
    )
    heading = "Test" if _fits(columns) else "Part of the table: test"
    marks = _marks([labels[name].removeprefix(name) for name in names])
    return [*_wrapped(f"{heading} {objectives}, at the validation knees{marks}:"), *_lines(columns)]
