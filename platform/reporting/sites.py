"""What a run with `folds_by` says of each site or period: a table, and a sentence of the answer."""

from collections.abc import Iterator

import numpy as np

from platform.fronts.analysis import Analysis
from platform.fronts.comparison import losses
from platform.fronts.privacy import Sharing
from platform.fronts.sites import Site
from platform.reporting.columns import change_cell, heads, make_table
from platform.reporting.data_tables import count_cell, shared_table
from platform.reporting.table import Cell, Number, ReportTable, digits_for
from platform.reporting.words import model_names, spoken, verdict_text
from trainables.base.errors import and_list, listing
from trainables.metrics.names import metric
from trainables.metrics.unmeasured import unmeasured


def sites_table(analysis: Analysis) -> ReportTable:
    """Each site's reference and leader, and the change between them."""
    info, sites = analysis.info, analysis.sites
    usual = ["auroc", "sensitivity", "specificity", "ece"] if info.shape.classes else ["rmse", "mae"]
    names = sorted(dict.fromkeys(usual + analysis.objectives), key=lambda name: metric(name).is_gap)
    labels = np.array([site.labels for site in sites])
    counted = Sharing.of([labels], info.min_group)
    is_binary, rows = info.shape.classes == 2, list[list[Cell]]()
    for site, total, counts in zip(sites, counted.totals(labels), counted.counts(labels), strict=True):
        head: list[Cell] = [site.name, count_cell(total), *([count_cell(counts[1])] if is_binary else [])]
        rows += [[*head, *row] for row in _site_rows(site, names, analysis.gaps)]
    caption = (
        f"Each value of {info.space.data['folds_by']} is tested on models that never saw it or its people: they were "
        "trained, chosen and given their thresholds on all the others (for a period, the later ones too). The 95% "
        "intervals are over people and seeds. A change is paired, and judged when taken alone. Noise "
        "inflates a gap more at a small site, so compare the lower limits. A dash means too few rows."
    )
    header = ["Site", "Rows", *(["Positives"] if is_binary else []), "Model", *heads(names), "Note"]
    note = "So that no small count can be worked out, each site's figures are rounded to suit its size."
    table = make_table("sites", "By site", caption, header, rows)
    return shared_table(table, note if sites[0].sharing.rounds else "")


def _site_rows(site: Site, names: list[str], gaps: list[str]) -> Iterator[list[Cell]]:
    fold, data = site.fold, site.fold.info.data
    reference, leader = fold.leaders_reference, fold.leader
    missing = [own for name in gaps for own in unmeasured(name, fold.bootstrap.panel, data.attributes, data.classes)]
    note = f"gaps leave out {listing(dict.fromkeys(missing), 4)}" if missing else ""
    note = "too few rows of a class" if site.lacks_a_class else note
    for point in dict.fromkeys([reference, leader]):
        figures = [Number(*site.interval(point, name)) if site.shows(point, name) else "–" for name in names]
        role = " (reference)" if point != leader else ""
        yield [point.entry.name + role, *figures, note if point == reference else ""]
    if leader != reference:
        changes = {name: site.change(name) for name in names if site.shows(leader, name)}
        cells = [change_cell(changes[name], site.sharing) if name in changes else "–" for name in names]
        yield ["change", *cells, verdict_text(changes.values())]


def sites_sentences(analysis: Analysis) -> Iterator[str]:
    """How far the leader's objectives lie apart over the sites, and where it widens a gap."""
    if not analysis.info.sites:
        return
    sites, spans = analysis.sites, []
    for name in analysis.objectives:
        shown = [site for site in sites if site.shows(site.fold.leader, name)]
        values = sorted((site.interval(site.fold.leader, name).value, site.name) for site in shown)
        if len(values) > 1:
            digits = digits_for([value for value, _ in values])
            low, high = (f"{Number(value, digits=digits)} ({site})" for value, site in (values[0], values[-1]))
            spans.append(f"{spoken(name)} from {low} to {high}")
    if spans:
        yield f"From site to site, on test rows and noise included, {model_names(analysis)[-1]} has {and_list(spans)}."
    pairs = [(site, name) for site in sites for name in analysis.gaps if site.shows(site.fold.leader, name)]
    changes = {f"{spoken(name)} at {site.name}": site.change(name) for site, name in pairs}
    if worse := losses(changes, certain=True):
        yield f"It worsens {listing(worse, 4)}."
