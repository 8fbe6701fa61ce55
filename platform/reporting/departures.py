"""How each method that ran differs from its paper."""

import re
from collections.abc import Iterator, Sequence

from platform.fronts.fold import FoldFronts
from platform.reporting.table import ReportTable
from platform.reporting.words import and_list


def departures(folds: Sequence[FoldFronts]) -> dict[str, list[str]]:
    """For each method that has any, the departures of its knees."""
    found: dict[str, dict[str, None]] = {}
    for entry in (entry for fold in folds for entry in fold.entries if entry.knee.departures):
        found.setdefault(entry.name, {}).update(dict.fromkeys(entry.knee.departures))
    return {name: list(phrases) for name, phrases in found.items()}


def departures_note(folds: Sequence[FoldFronts], title: str) -> str:
    """For the caption of a table that is read by itself: those of the method that its title names, or else all."""
    found = departures(folds)
    named = [name for name in found if name in title.replace(":", "").split()] or found
    return " ".join(f"{name} differs from its paper: {'; '.join(found[name])}." for name in named)


def what_ran(folds: Sequence[FoldFronts]) -> list[str]:
    """What a reader could not tell from the methods' names."""
    return [*_without_flow(folds), *_encoders(folds)]


def _encoders(folds: Sequence[FoldFronts]) -> list[str]:
    """A sentence for each way in which a network encoded the records."""
    names: dict[str, dict[str, None]] = {}
    for entry in (entry for fold in folds for entry in fold.entries):
        for settings in (trial.settings for trial in entry.trials):
            if (encoder := settings.get("encoder", "boosted")) != "boosted" and "end_to_end" in settings:
                own = f"each trial trained its own {encoder} encoder end to end"
                shared = f"the {encoder} encoder was trained once, and each trial adjusts its frozen score"
                names.setdefault(own if settings["end_to_end"] else shared, {})[entry.name] = None
    return [f"In {and_list(list(methods))}, {phrase}." for phrase, methods in names.items()]


def _without_flow(folds: Sequence[FoldFronts]) -> list[str]:
    """A sentence for each method that is named after a flow and ran none. Its departure begins "no … flow"."""
    found = [(name, phrase) for name, phrases in departures(folds).items() for phrase in phrases]
    return [f"In {name}, {phrase}." for name, phrase in found if re.match(r"no (\w+ )?flow", phrase)]


def departures_sentences(folds: Sequence[FoldFronts]) -> list[str]:
    """A sentence that points to `departures_tables`, if there is one."""
    if names := list(departures(folds)):
        return [f"The published form of {and_list(names)} is not what ran: see Departures from the papers."]
    return []


def departures_tables(folds: Sequence[FoldFronts]) -> Iterator[ReportTable]:
    """A table of them, if there are any."""
    if found := departures(folds):
        rows = [[name, phrase] for name, phrases in found.items() for phrase in phrases]
        caption = "How each method, with the settings at its knee, differs from its paper. Say so when you cite it."
        yield ReportTable("departures", "Departures from the papers", caption, ["Method", "Departure"], rows)
