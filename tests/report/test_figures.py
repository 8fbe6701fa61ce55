"""The figures, the terminal's last screen, and what the page holds."""

import json
import re
from dataclasses import replace

import pytest
import yaml
from matplotlib.figure import Figure
from rich.console import Console

from platform.reporting import terminal
from platform.reporting.answer import answers
from platform.reporting.canvas import method_places
from platform.reporting.glossary import meaning
from platform.reporting.page import report_files
from platform.reporting.page_data import page_data
from platform.reporting.tradeoff import draw_fronts, tradeoff
from platform.store.folder import Run
from search_spaces.loading import load_space
from tests.helpers import planned
from tests.report.made_up import Law, analysis_of, made_up_run, study_of
from trainables.metrics.names import METRICS


def laws(count, loss):
    shares = [place / (count - 1) for place in range(count)]
    return [Law((share, 0), 1.5 - loss * (1 - share), {"counterfactual_weight": 1.001 - share}) for share in shares]


@pytest.fixture(scope="module")
def study():
    """Eight methods, of which one has a long front."""
    methods = {f"a_method_with_a_long_name_{number}": laws(2, 0.1 * number) for number in range(1, 7)}
    return study_of(made_up_run({"sifair": laws(14, 0.5), **methods, "plain": [Law((1, 0))]}, rows=2400))


@pytest.fixture
def view(study):
    return study.datasets[0]


def drawn(view, gap):
    axes = Figure().add_subplot()
    draw_fronts(axes, view, gap, method_places([view]))
    return axes, {line.get_label(): line for line in axes.lines}


def test_eight_methods_differ_in_colour_and_marker_and_keep_their_knees(view, tmp_path):
    _, lines = drawn(view, "eo_ks")
    fronts = [lines[method.name] for method in view.methods]
    assert len({line.get_color() for line in fronts}) == len({line.get_marker() for line in fronts}) == 8
    for method in view.methods:
        knee = view.interval(method.knee, "eo_ks")
        assert list(lines[f"{method.name}: knee"].get_xdata()) == [knee.value]
        assert list(lines[f"{method.name}: intervals"].get_xdata()[:2]) == [knee.low, knee.high]
    assert "Bands" not in tradeoff([view], "eo_ks", method_places([view])).caption


def test_the_page_and_the_pdf_draw_the_same_points_for_any_metric(view, tmp_path):
    (dataset,), (_, lines) = page_data([view], tmp_path, full=False), drawn(view, "eddi")
    place = [metric.name for metric in dataset.metrics].index("eddi")
    for method in dataset.methods[:-1]:
        on_the_page = [model.test[place] for model in method.models if model.on_front]
        assert list(lines[method.label].get_xdata()) == pytest.approx(on_the_page, rel=1e-4)
        assert lines[method.label].get_color() == method.colour


@pytest.mark.parametrize(("law", "near"), [(Law((1, 0), 0.9), True), (Law((0, 0), 3), False)])
def test_the_constant_predictor_is_at_its_own_gap_or_written_out(law, near):
    run = made_up_run(
        {"plain": [law, Law((3, 0), 3)] if near else [law]}, objectives=["accuracy", "eddi"], rows=1200, rule="0.5"
    )
    constant = run.trials["constant-0"]
    for result in constant.results:
        result.metrics["eddi"] = 0.03
    axes, lines = drawn(analysis_of(run), "eddi")
    if near:
        assert lines["constant"].get_xydata().tolist() == [pytest.approx([0.03, constant.mean("test", "accuracy")])]
    else:
        assert (
            "constant" not in lines and f"(0.030, {constant.mean('test', 'accuracy'):.3f})" in axes.texts[0].get_text()
        )


def test_every_metric_has_a_meaning():
    assert [name for name in METRICS if not meaning(name)] == []


def ending(study, monkeypatch):
    console = Console(width=80, force_terminal=True, markup=False, highlight=False, soft_wrap=True)
    monkeypatch.setattr(terminal, "out", console)
    with console.capture() as captured:
        terminal.print_ending(study, answers(study), "runs/mine/report.html")
    lines = captured.get().splitlines()
    assert max(map(len, lines)) <= 80
    return lines


def test_a_sweep_ends_with_every_knee_and_the_whole_answer(study, view, monkeypatch):
    (answer,), screen = answers(study), " ".join(ending(study, monkeypatch))
    assert all(text in screen for text in [answer.sentence, answer.table.caption, *answer.findings])
    assert all(str(cell) in screen for row in answer.table.rows for cell in row)
    for method in view.methods:
        assert re.search(rf"{method.front[method.knee]} .{{0,50}} {view.value(method.knee, 'auroc'):.3f}", screen)


@pytest.mark.parametrize("names", ["a", "abc"])
def test_the_last_screen_of_a_study_has_each_data_sets_answer(names, monkeypatch):
    study = study_of(made_up_run({"cicfm": laws(2, 0.5), "plain": [Law((1, 0))]}, folds=2, names=names, rows=900))
    screen = " ".join(ending(study, monkeypatch)[-22:])
    assert all(own.sentence in screen and own.findings[0] in screen for own in answers(study))
    assert "area under the ROC curve" in screen


def test_the_page_of_a_study_holds_its_whole_space(tmp_path):
    blocks = [{"name": "simulation", "binary": True, "rows": rows} for rows in (400, 500)]
    space = {"data": blocks, "folds": 2, "methods": {"plain": {"encoder": "mlp"}}}
    with planned(space, tmp_path):
        run = Run.open(tmp_path)
        page = report_files([run], study_of(run), answers(study_of(run)), tmp_path)["report.html"]
    again = load_space(yaml.safe_load(re.search("<pre>(.*?)</pre>", page, re.DOTALL)[1].replace("&#39;", "'")), {})
    assert again.datasets == load_space(space, {}).datasets and again.file.folds == 2


def test_the_page_has_no_figure_of_a_small_group_and_no_path(view, tmp_path):
    run = made_up_run({"cicfm": [Law()], "plain": [Law((1, 0))]}, rows=1200)
    for splits in run.stored.values():
        for split in splits.values():  # four women have the label
            split.panel.groups[(split.panel.y == 1) & (split.panel.y.cumsum() > 4), 0] = 1
            split.panel.groups[(split.panel.y == 1) & (split.panel.y.cumsum() <= 4), 0] = 0
    (dataset,) = page_data([analysis_of(replace(run, path=tmp_path))], tmp_path, full=True)
    tables = dataset.methods[0].models[0].groups
    assert set(tables) == {"val", "test"}
    for table in tables.values():
        women = dict(zip(table.columns, table.rows[0].cells, strict=True))
        assert [name for name, cell in women.items() if cell] == ["Specificity"]
    assert str(tmp_path.name) not in json.dumps(dataset, default=vars)
