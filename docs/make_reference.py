"""Writes `docs/reference/` from the code: `python docs/make_reference.py`. A test fails when the two differ."""

import inspect
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import typer
from pydantic import BaseModel

from platform.reporting.glossary import meaning, spelled_out
from trainables.methods.registry import METHODS
from trainables.metrics.names import METRICS

FOLDER = Path(__file__).with_name("reference")
NOTICE = "<!-- Written by docs/make_reference.py. Change the code, and run that. -->"
COMMANDS = ("data", "sweep", "report", "pick", "predict", "evaluate", "runs", "dashboard", "contract", "bound")
MOST_IN_A_HEADING = 4
BOUNDS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}
LABELS = {"classes": "Classes", "regression": "A number", "any": "Any"}


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [" | ".join(cell.replace("|", r"\|") for cell in row) for row in [head, ["---"] * len(head), *rows]]
    return "\n".join(f"| {line} |" for line in lines)


def metrics_page() -> Iterator[str]:
    yield "# Metrics"
    yield "Only a metric of decisions changes with the threshold. [Metrics](../metrics.md) has the details."
    rows = [
        [f"`{name}`", spelled_out(name), own.reads.capitalize(), LABELS[own.needs], f"{own.ideal:g}", meaning(name)]
        for name, own in METRICS.items()
    ]
    yield table(["Column", "Name", "Judges", "Label", "Ideal", "Meaning"], rows)


def settings_page() -> Iterator[str]:
    yield "# Settings"
    yield (
        "Each is a key that a [space](../spaces.md) can fix or search. The defaults of the schedule, and a few others, "
        "also follow the encoder and the data: each `trial.json` has the values that were used. "
        "A later section's default replaces an earlier one's."
    )
    methods = {name: settings for name, (_, settings) in METHODS.items()}
    classes = dict.fromkeys(base for settings in methods.values() for base in _with_fields(settings)[::-1])
    sections: dict[tuple[str, ...], list[list[str]]] = {}
    for settings in classes:
        users = tuple(name for name, own in methods.items() if issubclass(own, settings))
        sections.setdefault(users, []).extend(_setting(name, settings) for name in _declared(settings))
    for users, rows in sections.items():
        if len(users) > MOST_IN_A_HEADING:
            yield from (f"## Shared by {len(users)} methods", f"These are {', '.join(users)}.")
        else:
            yield f"## {', '.join(users)}"
        yield table(["Setting", "Default", "Values", "Meaning"], rows)


def _declared(settings: type[BaseModel]) -> list[str]:
    return [name for name in inspect.get_annotations(settings) if name in settings.model_fields]


def _with_fields(settings: type[BaseModel]) -> list[type[BaseModel]]:
    """The class and its bases, where they declare settings."""
    return [base for base in settings.__mro__ if issubclass(base, BaseModel) and _declared(base)]


def _setting(name: str, settings: type[BaseModel]) -> list[str]:
    field = settings.model_fields[name]
    values = [f"`{choice}`" for choice in get_args(field.annotation) if get_origin(field.annotation) is Literal]
    values += [
        f"{sign} {getattr(rule, key)}" for rule in field.metadata for key, sign in BOUNDS.items() if hasattr(rule, key)
    ]
    described = (base.model_fields[name].description for base in _with_fields(settings) if name in base.model_fields)
    default = json.dumps(field.get_default(call_default_factory=True)).strip('"')
    if not (description := next(filter(None, described), None)):
        raise ValueError(f"give {settings.__name__}.{name} a description")
    return [f"`{name}`", f"`{default}`", ", ".join(values), description]


def commands_page() -> Iterator[str]:
    yield "# Commands"
    yield "Each exits with 2 for bad input, 130 for Ctrl-C, and 1 for any other failure."
    for name in COMMANDS:
        module = vars(import_module(f"platform.{name}"))
        commands = {key.removesuffix("_command"): value for key, value in module.items() if key.endswith("_command")}
        for own, function in commands.items():
            yield f"## python -m platform.{name}" + (f" {own}" if len(commands) > 1 else "")
            yield inspect.getdoc(function) or ""
            if rows := [_option(parameter) for parameter in _parameters(function)]:
                yield table(["Option", "Meaning"], rows)


def _parameters(function: Callable[..., None]) -> list[Any]:
    app = typer.Typer(add_completion=False)
    app.command()(function)
    return list(typer.main.get_command(app).params)


def _option(parameter: Any) -> list[str]:
    flag = parameter.opts[0] if parameter.opts[0].startswith("-") else ""
    return [f"`{' '.join(filter(None, [flag, parameter.metavar])) or parameter.name.upper()}`", parameter.help or ""]


def pages() -> dict[Path, str]:
    made = {"metrics": metrics_page, "settings": settings_page, "commands": commands_page}
    return {FOLDER / f"{name}.md": "\n\n".join([NOTICE, *page()]) + "\n" for name, page in made.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
