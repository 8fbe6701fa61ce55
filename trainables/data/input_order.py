"""The order and the names under which a user's estimator or network gets the inputs."""

import re
from collections.abc import Iterator, Mapping

from trainables.data.reading.table import Table
from trainables.data.recipe import Feature, Recipe
from trainables.data.roles import UNVARYING
from trainables.data.series import SUMMARIES
from trainables.shape import CONSTANT_INPUT, InputOrder


def input_order(recipe: Recipe, table: Table, roles: Mapping[str, str]) -> InputOrder:
    """The numbers in the file's order, then the indicators, the missing flags and the summaries of any series.

    Args:
        recipe: The preprocessing, whose `inputs` are to be rearranged.
        table: The table that it was fitted on.
        roles: The role of each of its columns. A constant or empty one keeps its place.
    """
    rank = {name: place for place, name in enumerate(table.names)}
    inputs: list[tuple[int, int, int, str]] = []  # section, rank of its column, place in `x`, name
    for feature in recipe.features:
        title = table.titles[feature.name]
        for name in _value_names(feature, title):
            inputs.append((0 if feature.scale or feature.vector else 1, rank[feature.name], len(inputs), name))
        if feature.flagged:
            inputs.append((2, rank[feature.name], len(inputs), f"{title}_missing"))
    channels = [
        (rank.get(channel.name, 0), name)
        for channel in recipe.channels
        for name in _value_names(channel, table.titles.get(channel.name, channel.name))
    ]
    for place in recipe.summaries:
        summary, channel = divmod(place, len(channels))
        inputs.append((3, channels[channel][0], len(inputs), f"{channels[channel][1]}_{SUMMARIES[summary]}"))
    for name in (name for name, role in roles.items() if role in UNVARYING):
        inputs.append((int(table.parse(name).kind == "text"), rank[name], CONSTANT_INPUT, table.titles[name]))
    _, _, places, names = zip(*sorted(inputs), strict=True)
    return InputOrder(
        names=list(_accepted_by_boosters(names)),
        places=list(places),
        channels=sorted(range(len(channels)), key=lambda place: channels[place][0]),
    )


def _value_names(feature: Feature, title: str) -> list[str]:
    if feature.scale:
        return [title]
    if feature.vector:
        return [f"{title}_{place}" for place in range(len(feature.vector.center))]
    return [f"{title}={level}" for level in feature.levels + ["other"] * feature.pooled]


def _accepted_by_boosters(names: tuple[str, ...]) -> Iterator[str]:
    """LightGBM and XGBoost refuse some punctuation, and names that are equal once spaces are underscores."""
    taken = set()
    for name in names:
        name = re.sub(r'[",:\[\]{}<\\\x00-\x1f]', "_", name)
        while name.replace(" ", "_") in taken:
            name += "_"
        taken.add(name.replace(" ", "_"))
        yield name
