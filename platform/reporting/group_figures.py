"""The figures about attributes and groups: where the gaps are, and who gains or loses when they are closed."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from platform.fronts.analysis import Analysis
from platform.fronts.comparison import GROUP_HARMS
from platform.fronts.groups import GroupFigure
from platform.reporting import canvas as looks
from platform.reporting.calibration import Curves
from platform.reporting.canvas import LETTER, Canvas, Picture, look, shortened
from platform.reporting.glossary import spelled_out
from platform.reporting.words import model_names
from trainables.metrics.names import metric, title

LINE_HEIGHT = 0.07  # inches
MOST_GROUPS = 24
LONGEST_NAME = 24


def _gap_by_attribute(analysis: Analysis) -> str:
    """The first objective that is also measured for each attribute; or else a gap that is."""
    first = next(iter(analysis.info.data.attributes))
    bases = [*(name.partition(".")[0] for name in analysis.gaps if name in analysis.floor), "eo", "eddi_cont"]
    return next(base for base in bases if f"{base}.{first}" in analysis.plotted)


def by_attribute(analysis: Analysis, places: dict[str, int]) -> Iterator[Picture]:
    """Each attribute's gap under each method, if there are several attributes."""
    attributes = list(analysis.info.data.attributes)
    if len(attributes) < 2:
        return
    base, count = _gap_by_attribute(analysis), len(analysis.methods)
    canvas = Canvas([*(method.label for method in analysis.methods), "noise floor"], 1.7)
    axes, centres = canvas.axes, np.arange(len(attributes))
    for number, method in enumerate(analysis.methods):
        style: dict[str, Any] = look(places[method.name]) | {"ls": "none", "ms": 4.5}
        value, low, high = np.transpose([analysis.interval(method.knee, f"{base}.{name}") for name in attributes])
        x = centres + 0.8 * ((number + 0.5) / count - 0.5)
        axes.vlines(x, low, high, color=style["color"], lw=0.7)
        canvas.handles += axes.plot(x, value, **style)
    floors = [analysis.floor.get(f"{base}.{name}", np.nan) for name in attributes]
    ideal = metric(base).ideal
    axes.bar(centres, np.subtract(floors, ideal), 0.9, ideal, color=looks.FLOOR_COLOUR, zorder=0)
    canvas.handles.append(Patch(color=looks.FLOOR_COLOUR))
    axes.set_xticks(centres, [shortened(name, 48 // len(attributes)) for name in attributes])
    axes.set(xlabel="Sensitive attribute", ylabel=f"{title(base)} (test)", ylim=(0, None))
    caption = (
        f"{spelled_out(base)} for each attribute of {analysis.name}, with each method at its knee: test values "
        "with 95% intervals. The noise floor is what a perfectly fair model would show."
    )
    yield canvas.picture("by_attribute", caption)


def radar(analysis: Analysis, places: dict[str, int]) -> Iterator[Picture]:
    """The same gaps as a polygon for each method, as in CI-CFM's paper. A polygon needs three attributes."""
    attributes = list(analysis.info.data.attributes)
    if len(attributes) < 3:
        return
    base = _gap_by_attribute(analysis)
    canvas = Canvas([*(method.label for method in analysis.methods), "noise floor"], 2.1, 0.65, polar=True)
    axes, names = canvas.axes, [f"{base}.{name}" for name in [*attributes, attributes[0]]]
    angles = np.linspace(0, 2 * np.pi, len(names))
    for method in analysis.methods:
        values = [analysis.value(method.knee, name) for name in names]
        canvas.handles += axes.plot(angles, values, **look(places[method.name]))
    floors = [analysis.floor.get(name, np.nan) for name in names]
    canvas.handles += axes.plot(angles, floors, color="0.8", lw=3, zorder=1)
    axes.set_xticks(angles[:-1], [shortened(name, LONGEST_NAME) for name in attributes])
    axes.set(theta_offset=np.pi / 2, rlabel_position=180 / len(attributes), ylim=(0, None))
    axes.grid(color="0.85", lw=0.5)
    canvas.figure.text(0.5, 0.02, f"{title(base)} (test)", ha="center")
    caption = f"{spelled_out(base)} on test for each attribute, with each method at its knee."
    yield canvas.picture("radar", caption, is_main=False)


def calibration_curves(curves: Curves) -> Iterator[Picture]:
    """A panel for each model, with a curve for each group."""
    if not curves:
        return
    every = list(next(iter(curves.values())))
    groups, width = every[: len(looks.MARKERS)], max(looks.WIDTH, 2.4 * len(curves))
    canvas = Canvas(groups, 1.7, titles=list(curves), columns=len(curves), width=width)
    canvas.handles += [Line2D([], [], **look(place)) for place in range(len(groups))]
    top = 1.05 * max(max(rates) for own in curves.values() for group in groups for rates in own[group])
    for axes, own in zip(canvas.panels, curves.values(), strict=True):
        axes.plot([0, top], [0, top], color="0.7", lw=0.5)
        for place, group in enumerate(groups):
            axes.plot(*own[group], **look(place))
        axes.set(xlabel="Mean score", ylabel="Share of positives", xlim=(0, top), ylim=(0, top))
    caption = (
        "Each group's calibration on held-out rows, by deciles of its scores. Deciles with too few rows of a label "
        "are joined. A curve above the diagonal means that the group's risk is understated."
    )
    if len(groups) < len(every):
        caption += f" The first {len(groups)} of {len(every)} groups are shown."
    yield canvas.picture("calibration", caption)


def group_changes(analysis: Analysis) -> Iterator[Picture]:
    """What the leader changes in each group's own accuracy, if there is a leader."""
    changes = {figure: change for figure, change in analysis.group_changes.items() if figure.metric in GROUP_HARMS}
    if not changes:
        return
    names = [name for name in GROUP_HARMS if any(figure.metric == name for figure in changes)]
    every = list(dict.fromkeys((figure.attribute, figure.group) for figure in changes))
    losers = {(figure.attribute, figure.group) for figure, change in changes.items() if change.is_loss}
    groups = sorted(sorted(every, key=lambda group: group not in losers)[:MOST_GROUPS], key=every.index)
    labels = [shortened(f"{attribute}: {group}", LONGEST_NAME) for attribute, group in groups]
    height = max(LINE_HEIGHT * (1 + len(names)) * len(groups), 1.7)
    canvas = Canvas([title(name) for name in names], height, left=0.2 + LETTER * max(map(len, labels)))
    axes = canvas.axes
    for place, name in enumerate(names):
        style: dict[str, Any] = look(place) | {"ls": "-", "lw": 0.7, "ms": 4}
        canvas.handles.append(Line2D([], [], mfc="w", **style))
        for row, group in enumerate(groups):
            figure, y = GroupFigure(*group, name), row + (place + 1) / (len(names) + 1)
            if figure in changes:
                # A PDF holds its points' coordinates, so rates are rounded as the tables round them.
                value, low, high = analysis.sharing.interval(name, changes[figure].interval, of_group=True)
                filling = style["color"] if changes[figure].verdict == "worse" else "w"
                axes.plot([low, value, high], [y] * 3, markevery=[1], mfc=filling, **style)
    axes.axvline(0, color="0.4", lw=0.5, zorder=1)
    for row in range(0, len(groups), 2):
        axes.axhspan(row, row + 1, color="0.96", lw=0, zorder=0)
    axes.set_yticks(np.arange(len(groups)) + 0.5, labels)
    axes.tick_params("y", length=0)
    axes.set(xlabel="Change (test); filled if clearly worse", ylim=(len(groups), 0))
    caption = (
        f"What changes for each group of {analysis.name}, from {' to '.join(model_names(analysis))}. These are "
        "paired changes on the test rows, with 95% intervals. A point is filled if it is worse beyond noise, taken "
        "alone. Figures that would rest on too few rows are left out."
    )
    if len(groups) < len(every):
        caption += f" {len(groups)} of {len(every)} groups are shown, with those that lost taken first."
    yield canvas.picture("group_changes", caption)
