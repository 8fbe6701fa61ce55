import csv
import html
import json
import re
import shutil
import subprocess

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from platform import report
from platform.reporting.latex import latex_text
from platform.reporting.study_tables import all_tables
from platform.reporting.table import Number, ReportTable
from tests.helpers import ROLES, TINY_GRAPH, awkward_table, command, planned, sweep_without_ray, table
from tests.report.made_up import Law, assert_is_short_and_explained, made_up_run, study_of
from trainables.base.errors import BadInput
from trainables.methods.cicfm.paper import WITHOUT_FLOW

pytestmark = pytest.mark.xdist_group("table_run")


@pytest.fixture(scope="module")
def built(table_run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    return folder, report.run(table_run.path, out=folder)


@pytest.fixture
def copy(table_run, tmp_path):
    return shutil.copytree(table_run.path, tmp_path / "copy")


def test_the_front_is_chosen_on_validation_and_reported_on_test(built, table_run):
    front, results = built[1], table_run.results().query("status == 'ok' and variant == ''")
    means = results.groupby(["split", "method", "trial"])[["auroc", "eo_ks", "eo.unit"]].mean()
    val = means.loc["val", "cicfm"]
    best = [
        name for name, p in val.iterrows() if not ((val["auroc"] > p["auroc"]) & (val["eo_ks"] <= p["eo_ks"])).any()
    ]
    assert sorted(front.query("method == 'cicfm'")["trial"]) == best
    for _, row in front.iterrows():
        assert row["test_eo.unit"] == pytest.approx(means.loc[("test", row["method"], row["trial"]), "eo.unit"])
        assert row["test_eo_lo"] <= row["test_eo"] <= row["test_eo_hi"]
    assert front.query("majority")["method"].tolist() == ["constant"]
    assert {"config.lam", "val_hsic", "test_eo_joint_lo", "test_brier_hi"} <= set(pd.read_csv(built[0] / "front.csv"))


def test_an_ablation_is_a_paired_difference_from_the_knee(built, table_run):
    knee = built[1].query("method == 'cicfm' and knee")["trial"].item()
    (variant,) = [trial for trial in table_run.trials.values() if trial.variant]
    rows = pd.read_csv(built[0] / "tables/ablation_cicfm.csv")
    assert variant.settings == table_run.trials[knee].settings | {"lam": 0}
    assert rows.loc[1, "AUROC"] == pytest.approx(
        variant.mean("test", "auroc") - table_run.trials[knee].mean("test", "auroc")
    )
    widths = rows["AUROC hi"] - rows["AUROC lo"]
    assert widths[1] < widths[0]


def test_other_objectives_and_another_rule_need_no_training(built, table_run, tmp_path, capsys):
    front = report.run(table_run.path, out=tmp_path, objectives="specificity,eo_max", threshold="sensitivity:0.9")
    fitted = front.query("method == 'cicfm'")
    assert fitted["val_sensitivity"].between(0.9, 0.92).all() and set(front["fold"]) == {0}
    assert fitted["val_eo_max"].is_monotonic_decreasing
    first = html.unescape(re.search('<p id="answer">(.*)</p>', (tmp_path / "report.html").read_text("utf-8"))[1])
    assert "largest gap in error rates" in first and first in " ".join(capsys.readouterr().out.split())
    assert (tmp_path / "tables/ablation_cicfm.csv").exists()


def test_names_stay_text(built):
    page = (built[0] / "report.html").read_text("utf-8")
    assert "R&amp;D_50% &lt;b&gt;" in page and "</script> λ" not in page and "<td><b>" not in page
    for path in built[0].rglob("*.csv"):
        cells = [cell for row in csv.reader(path.read_text("utf-8").splitlines()) for cell in row]
        assert not [cell for cell in cells if re.match(r"[=+@]|-\D", cell)], path
    assert r"R&amp;D\_50% &lt;b&gt;" in (built[0] / "tables/methods.md").read_text("utf-8")


def test_the_main_figures_come_first_and_each_is_a_png_and_a_pdf(built):
    stems = re.findall('<figure id="figure-(.*?)"', (built[0] / "report.html").read_text("utf-8"))
    assert stems == ["tradeoff_eo_ks", "by_attribute", "group_changes", "calibration", "radar"]
    names = {path.name for path in (built[0] / "figures").iterdir()}
    assert names == {f"{stem}.{kind}" for stem in stems for kind in ("png", "pdf")}
    assert b"Type3" not in (built[0] / "figures/radar.pdf").read_bytes()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_tables_compile_and_fit_the_page_unscaled_under_short_captions(built, tmp_path):
    fair = Law(departures=[WITHOUT_FLOW["estimator", "binned"], "is small " * 40])
    many = {"plain": [Law((1, 0))]} | {f"fair_method_{number}": [fair if number == 0 else Law()] for number in range(9)}
    study = all_tables(study_of(made_up_run(many, rows=800, folds=2, names=("a", "b"))))
    tables = [path.read_text("utf-8") for path in sorted((built[0] / "tables").glob("*.tex"))]
    tables += [own.latex() for own in study]
    inputs = r"\clearpage".join([*tables, latex_text("".join(map(chr, range(1, 0x2300)))).replace("]", "] ")])
    measuring = r"\renewcommand\caption[1]{\setbox2\vbox{Table 10: #1\par\typeout{LINES \the\prevgraf}}\box2}"
    start = rf"\documentclass{{article}}\usepackage{{booktabs}}{measuring}\begin{{document}}"
    (tmp_path / "paper.tex").write_text(f"{start}\n{inputs}\n" + r"\raggedright\par\end{document}", "utf-8")
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL
    )
    assert done.returncode == 0, done.stdout[-1500:]
    assert not re.findall(rb"Overfull \\hbox.*|Float too large.*", done.stdout)
    lines = list(map(int, re.findall(rb"LINES (\d+)", done.stdout)))
    assert len(lines) == len(tables) and max(lines) <= 3
    (main,) = [own for own in study if own.name == "methods"]
    assert r"No density flow in fair\_method\_0. See the table of departures" in main.latex()
    assert "is small" not in main.latex() and r"\textbf{" in main.latex()


@given(st.integers(1, 60), st.integers(1, 14))
@settings(max_examples=20, deadline=None, derandomize=True)
def test_a_latex_table_in_blocks_has_each_figure_once_on_a_line_with_its_rows_name(rows, columns):
    cells = [[f"row{r}", *(Number(100 * r + c + 1, 0, 0.5) for c in range(columns))] for r in range(rows)]
    latex = ReportTable("t", "T", "A caption.", ["Row", *(f"head{c}" for c in range(columns))], cells).latex()
    found, heads = [], []
    for line in latex.splitlines():
        heads = list(map(int, re.findall(r"head(\d+)", line))) or heads
        if row := re.match(r"row(\d+)", line):
            figures = list(map(int, re.findall(r"(\d+)\.000", line)))
            assert figures == [100 * int(row[1]) + head + 1 for head in heads]
            found += figures
    assert sorted(found) == [cell.value for row in cells for cell in row[1:]]


@pytest.mark.parametrize("damage", ["flipped bytes", "cut short", "no record"])
def test_one_damaged_trial_does_not_cost_the_report(damage, built, copy, capsys):
    victim = built[1]["trial"][0]
    file = copy / "trials" / victim / ("trial.json" if damage == "no record" else "predictions.parquet")
    content = file.read_bytes()
    file.write_bytes(content[:2000] + bytes(4000) + content[6000:] if damage == "flipped bytes" else content[:99])
    front = report.run(copy)
    assert victim not in set(front["trial"]) and "cicfm" in set(front["method"])
    assert victim in capsys.readouterr().err and f"<td>{victim}</td><td>damaged</td>" in (
        copy / "report.html"
    ).read_text("utf-8")


def test_what_is_no_run_or_too_new_is_named(copy, tmp_path):
    done = command("report", tmp_path)
    assert (done.returncode, "is not a run folder" in done.stderr) == (2, True)
    (copy / "run.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(BadInput, match="format 99"):
        report.run(copy)


def test_runs_are_compared_only_on_the_same_data_and_split(table_run, tmp_path):
    def other(name, frame, threshold="balanced_accuracy", **data):
        space = {
            "data": table_run.info.space.data | data,
            "trials": 1,
            "seeds": 3,
            "threshold": threshold,
            "audit": False,
            "methods": {"cicfm": {}},
        }
        return sweep_without_ray(space, tmp_path / name, frame).path

    front = report.run(table_run.path, other("b", awkward_table(), "alert_rate:0.05"), out=tmp_path / "both")
    assert {"cicfm (b)", f"cicfm ({table_run.path.name})"} <= set(front["method"])
    assert front.query("method == 'cicfm (b)'")["test_alert_rate"].item() > 0.3  # decided by the first run's rule
    with pytest.raises(BadInput, match="different splits"):
        report.run(table_run.path, other("c", awkward_table(), split_seed=1), out=tmp_path / "no")
    with pytest.raises(BadInput, match="holds a run"):
        report.run(table_run.path, tmp_path / "b", out=tmp_path / "b")


def test_a_graph_report_has_the_papers_figures(tmp_path):
    sifair = {"steps": 20, "backbone_steps": 10, "sigma": {"choice": ["constant", "cosine"]}}
    space = {"data": TINY_GRAPH, "seeds": 2, "methods": {"sifair": sifair, "gat": {"steps": 10}}}
    assert_is_short_and_explained(study_of(sweep_without_ray(space, tmp_path)))
    assert {"test_snd_lo", "test_cpd_true_hi"} <= set(report.run(tmp_path))
    for name in (
        "figures/transport_sifair.pdf",
        "tables/setting_sifair_sigma.tex",
        "tables/audit.md",
    ):
        assert (tmp_path / name).stat().st_size > 300


@pytest.mark.parametrize("label", ["lab", "city"])
def test_numeric_and_multi_class_labels_are_reported(label, tmp_path):
    space = {"data": ROLES | {"label": label}, "seeds": 1, "methods": {"cicfm": {"lam": {"choice": [0, 3]}}}}
    frame = table()
    frame["city"] = frame["city"].where(frame["lab"] < 0.5, "Paris")  # or no model would be useful
    sweep_without_ray(space, tmp_path, frame)
    assert report.run(tmp_path, full=label == "lab")["test_eddi_cont_hi"].notna().all()
    for name in ("tradeoff_hsic.pdf", "hypervolume_time.pdf"):
        assert (tmp_path / "figures" / name).exists() == (label == "lab")


def test_a_run_with_no_finished_trial_still_has_a_page(tmp_path):
    frame = table()
    frame.loc[:5, "sex"] = "other"
    with planned({"data": ROLES, "methods": {"plain": {"encoder": "mlp"}}}, tmp_path, frame):
        pass
    report.run(tmp_path)
    assert "counts are approximate" in (tmp_path / "tables/counts.md").read_text("utf-8")
    assert "No trial has finished" in (tmp_path / "report.html").read_text("utf-8")


def test_a_run_of_useless_trials_gives_the_reason_and_its_ablations_ran(tmp_path):
    frame = table().assign(outcome=lambda own: own["outcome"].sample(frac=1, random_state=0).to_numpy())
    space = {"data": ROLES, "seeds": 1, "methods": {"cicfm": {"lam": 1}}, "ablations": {"cicfm": {"off": {"lam": 0}}}}
    assert sweep_without_ray(space, tmp_path, frame).trials["cicfm-0000-off"].status == "ok"
    assert report.run(tmp_path).empty and pd.read_csv(tmp_path / "front.csv").query("test_auroc > 0").empty
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "cicfm has no useful trial" in page and "above chance" in page and "No trial has finished" not in page


def test_the_bound_command(tmp_path):
    assert command("bound", "--out", tmp_path, "--steps", 100).returncode == 0
    assert pd.read_csv(tmp_path / "bound_eps.csv")["Tightness"].between(0, 1).all()
    assert (tmp_path / "bound_training.png").stat().st_size > 10_000
