"""How each method that ran differs from its paper."""

import re
from collections.abc import Iterator, Sequence

from platform.fronts.fold import FoldFronts
from platform.reporting.table import ReportTable
from trainables.base.errors import and_list
from trainables.methods.cicfm import paper as cicfm
from trainables.methods.sifair import departures as sifair

# The departures that leave a flow out, each with the few words that a caption has for it.
WITHOUT_FLOW = {
    cicfm.WITHOUT_FLOW["estimator", "binned"]: "No density flow",
    cicfm.WITHOUT_FLOW["generator", "none"]: "No generating flow",
    cicfm.WITHOUT_FLOW["generator", "gaussian"]: "No generating flow",
    sifair.FORMS["target"]: "No flow",
    sifair.FORMS["none"]: "No flow",
}


def departures(folds: Sequence[FoldFronts]) -> dict[str, list[str]]:
    """For each method that has any, the departures of its knees."""
    found: dict[str, dict[str, None]] = {}
    for entry in (entry for fold in folds for entry in fold.entries if entry.knee.departures):
        found.setdefault(entry.name, {}).update(dict.fromkeys(entry.knee.departures))
    return {name: list(phrases) for name, phrases in found.items()}


def departures_note(folds: Sequence[FoldFronts], table: ReportTable) -> str:
    """`what_ran` in a few words, for a table that is read by itself. It speaks only of the methods that are in it."""
    cells = [cell for row in table.rows for cell in row if isinstance(cell, str)]
    text = " ".join([table.title, table.caption, *table.header, *cells])
    names = {entry.name for fold in folds for entry in fold.entries}
    names = {name for name in names if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text)}
    kinds: dict[str, dict[str, None]] = {}
    for name, phrase in _without_flow(folds):
        kinds.setdefault(WITHOUT_FLOW[phrase], {})[name] = None
    encoders = {key: own for key, own in _encoders(folds).items() if names.intersection(own)}
    for (encoder, end_to_end), own in encoders.items():
        several = sum(other == end_to_end for _, other in encoders) > 1
        kind = f"{'End-to-end' if end_to_end else 'Frozen'} {'encoders' if several else f'{encoder} encoder'}"
        kinds.setdefault(kind, {}).update(own)
    sentences = []
    for kind, own in kinds.items():
        if within := [name for name in own if name in names]:
            where = "throughout" if len(within) == len(names) > 1 else f"in {and_list(within)}"
            sentences.append(f"{kind} {where}.")
    if names.intersection(departures(folds)):
        sentences.append("See the table of departures from the papers.")
    return " ".join(sentences)


def what_ran(folds: Sequence[FoldFronts]) -> list[str]:
    """What a reader could not tell from the methods' names: where no flow ran, and how a network encoded the rows."""
    sentences = [f"In {name}, {phrase}." for name, phrase in _without_flow(folds)]
    for (encoder, end_to_end), names in _encoders(folds).items():
        own = f"each trial trained its own {encoder} encoder end to end"
        shared = f"the {encoder} encoder was trained once, and each trial adjusts its frozen score"
        sentences.append(f"In {and_list(list(names))}, {own if end_to_end else shared}.")
    return sentences


def _encoders(folds: Sequence[FoldFronts]) -> dict[tuple[str, bool], dict[str, None]]:
    """For each network and whether it was trained end to end, the methods that encoded the records with it."""
    names: dict[tuple[str, bool], dict[str, None]] = {}
    for entry in (entry for fold in folds for entry in fold.entries):
        for settings in (trial.settings for trial in entry.trials):
            if (encoder := settings.get("encoder", "boosted")) != "boosted" and "end_to_end" in settings:
                names.setdefault((encoder, bool(settings["end_to_end"])), {})[entry.name] = None
    return names


def _without_flow(folds: Sequence[FoldFronts]) -> list[tuple[str, str]]:
    """Each method that is named after a flow and ran none, with the departure that says so."""
    return [(name, phrase) for name, own in departures(folds).items() for phrase in own if phrase in WITHOUT_FLOW]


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
