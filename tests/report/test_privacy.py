"""What the shared files tell of a small count. A reader tries every table of whole numbers against them."""

import json
import re
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from platform import evaluate, pick, predict, report
from platform.fronts.groups import group_performance
from platform.fronts.privacy import Sharing, panel_counts
from platform.reporting.data_tables import counts_table, groups_table, shared_warnings
from platform.store.records import Description
from tests.helpers import cohort_of, sweep_without_ray, table
from trainables.data.describe import describe
from trainables.metrics.names import METRICS
from trainables.metrics.panel import Panel, Scores

FEWEST = 4
GAPS = ("tpr_gap", "eo_max", "eo", "dp", "dp_ratio", "pass_ratio", "min_sensitivity")
RATES = ("sensitivity", "precision", "alert_rate")
OVERALL = (*RATES, "f1", "balanced_accuracy")
NAMES = {found.title: name for name, found in METRICS.items()}


def shown_counts(counts, fewest):
    column = np.array(counts)[:, None]
    return [text for (text,) in Sharing.of([column], fewest).counts(column)]


@given(st.lists(st.integers(0, 14), min_size=2, max_size=3).filter(lambda counts: max(counts) > FEWEST))
def test_a_reader_who_knows_the_total_and_the_rule_cannot_tell_a_small_count(counts):
    shown, total = shown_counts(counts, FEWEST), sum(counts)
    near = product(*(range(max(count - 2, 0), count + 3) for count in counts))
    alike = np.array([other for other in near if sum(other) == total and shown_counts(other, FEWEST) == shown])
    for place, (count, text) in enumerate(zip(counts, shown, strict=True)):
        if count < FEWEST:
            assert text == f"<{FEWEST}" and len(set(alike[:, place])) > 1, shown
        else:
            assert abs(int(text.removeprefix("about ")) - count) <= (2 * FEWEST if min(counts) < FEWEST else 0)


def ward(cells, seed, rare_lab=0.0):
    """`cells` has each group's negatives and positives. The last group's positives have `rare_lab` added."""
    rng = np.random.default_rng(seed)
    group, y = np.divmod(np.repeat(np.arange(np.size(cells)), np.ravel(cells)), 2)
    lab = 1.5 * y + 0.5 * (group == 0) + rng.normal(size=len(y)) + rare_lab * y * (group == len(cells) - 1)
    return pd.DataFrame({"g": np.array(list("abc"))[group], "y": y, "lab": lab, "other": rng.normal(size=len(y))})


def spread(rates):
    return np.ptp(rates, axis=0) if len(rates) > 1 else np.nan * rates[0]


def fits(frame, positives, flagged, figures):
    """Whether any way of dealing a model's hits to groups with these `positives` gives its published `figures`.

    The reader is told all but that: every negative's group and decision, and the positives' total.
    """
    negatives = frame[frame.y == 0].assign(flagged=flagged).groupby("g")["flagged"]
    sizes, false = negatives.size().to_numpy()[:, None], negatives.sum().to_numpy()[:, None]
    # Each large group's hits are tried within 12 of the truth, and the small group's are all tried.
    true = flagged[frame.y == 1].groupby(frame.g).sum()
    tried = [range(max(near - 12, 0), min(near + 12, n) + 1) for near, n in zip(true, positives[:-1], strict=False)]
    hits = np.reshape(np.meshgrid(*tried, range(positives[-1] + 1)), (len(positives), -1))
    own, specificity = np.array(positives)[:, None], 1 - false.sum() / sizes.sum()
    found, cases, alerts, rows = hits.sum(0), own.sum(), hits.sum(0) + false.sum(), len(frame)
    overall = (
        found / cases,
        found / alerts,
        alerts / rows,
        2 * found / (alerts + cases),
        (found / cases + specificity) / 2,
    )
    with np.errstate(invalid="ignore"):
        rates = dict(zip(RATES, (hits / own, hits / (hits + false), (hits + false) / (own + sizes)), strict=True))
    tpr_gap, fpr_gap = spread(rates["sensitivity"][:-1]), spread(false / sizes)
    mean_fpr_gap = np.abs(false / sizes - (false / sizes).T).sum() / (len(sizes) * (len(sizes) - 1))
    gaps = (tpr_gap, np.fmax(tpr_gap, fpr_gap), (tpr_gap + mean_fpr_gap) / 2, spread(rates["alert_rate"]))
    gaps += (*(own.min(0) / own.max(0) for own in (rates["alert_rate"], 1 - rates["alert_rate"])),)
    gaps += (rates["sensitivity"][:-1].min(0) + 0 * tpr_gap,)
    values = dict(zip(GAPS, gaps, strict=True)) | {
        (n, g): r for n in RATES for g, r in zip("abc", rates[n], strict=False)
    }
    values |= dict(zip(OVERALL, overall, strict=True))
    return np.all([np.abs(values[key] - value) <= slack + 1e-9 for key, value, slack in figures], 0).any()


def possible_small_counts(frame, models, counts=None):
    """Of the last group's positives. `models` has each one's decisions and figures; `counts` is what is shown."""
    true, found = frame[frame.y == 1].groupby("g").size().reindex(sorted(set(frame.g)), fill_value=0).tolist(), set()
    for small, *moves in product(range(10), *[sorted(range(-9, 10), key=abs)] * (len(true) - 2)):
        middle = [count + move for count, move in zip(true[1:-1], moves, strict=True)]
        positives = [sum(true) - sum(middle) - small, *middle, small]
        if small not in found and (counts is None or shown_counts(positives, 10) == counts):
            found |= {small} if all(fits(frame, positives, *model) for model in models) else set()
    return found


def sharing_in(frame, overall):
    """The reader knows the rule, and can tell its steps from the counts that are shown."""
    return Sharing.of([pd.crosstab(frame.g, frame.y).to_numpy()], 10, overall)


def figures_in(metrics, groups, sharing):
    """Each figure that is no dash, with how far it may lie from the truth. Metrics come by name or by title."""
    metrics, groups = {NAMES.get(name, name): value for name, value in metrics.items()}, groups.rename(columns=NAMES)
    slack = {name: sharing.step(name) / 2 if sharing.rounds else 0.0005 for name in GAPS + OVERALL}
    found = [
        (name, metrics[name], slack[name] if sharing.overall or name in GAPS else 1e-5)
        for name in slack
        if name in metrics
    ]
    found += [((n, row["Group"]), row[n], slack[n]) for _, row in groups.iterrows() for n in RATES if n in row]
    return [(key, float(value), slack) for key, value, slack in found if str(value)[0].isdigit()]


@pytest.fixture(params=["rounded", "three decimals"])
def rounded(request, monkeypatch):
    """Without the rounding, rates have three decimals and gaps have all theirs, as in earlier releases."""
    if request.param != "rounded":
        monkeypatch.setattr(Sharing, "of", classmethod(lambda cls, tables, min_group, overall=False: cls(min_group)))
    return request.param == "rounded"


@pytest.mark.parametrize(
    ("cells", "rare_lab"),
    [
        ([(500, 290), (400, 9)], -9),
        ([(300, 47), (200, 3)], 0),
        ([(500, 163), (400, 121), (60, 9)], -9),
        ([(300, 58), (200, 41), (30, 0)], 0),
        ([(900, 410), (800, 333), (50, 1)], 9),
    ],
)
def test_evaluates_files_leave_a_small_count_open(cells, rare_lab, rounded, tmp_path):
    frame = ward(cells, 0, rare_lab)
    evaluate.run(None, frame, tmp_path, scores="lab", threshold=0.9, label="y", sensitive="g", where="dp<=0.5")
    gaps = pd.read_csv(tmp_path / "metrics.csv").set_index("Metric")["Value"]
    figures = figures_in(gaps, pd.read_csv(tmp_path / "groups.csv"), sharing_in(frame, True))
    counts = shown_counts([positives for _, positives in cells], 10) if rounded else None
    found = possible_small_counts(frame, [(frame.lab >= 0.9, figures)], counts)
    assert cells[-1][1] in found
    assert len(found) > 1 if rounded else len(found) == 1


@pytest.fixture(scope="module")
def small_run(tmp_path_factory):
    """Group c has 6 positive test rows and 7 others. With one seed, a rate's denominator is the count itself."""
    test = ward([(420, 187), (350, 152), (60, 6)], 1)
    frame = pd.concat([test.assign(part="test"), ward([(900, 400), (800, 330), (90, 7)], 2).assign(part="train")])
    methods = {"trees": {}, "thresholds": {"gap": {"choice": [0.01, 0.03, 0.05, 0.08, 0.11, 0.14]}}}
    space = {"data": {"label": "y", "sensitive": ["g"], "split": "part"}, "seeds": 1, "audit": False}
    space |= {"methods": methods, "objectives": ["balanced_accuracy", "eo_max"]}
    return sweep_without_ray(space, tmp_path_factory.mktemp("small") / "run", frame.reset_index(drop=True)), test


def markdown_table(card, title):
    lines = card.split(f"**{title}.**")[1].split("\n\n")[1].splitlines()
    header, _, *rows = ([cell.strip().split(" (")[0] for cell in line.strip("|").split("|")] for line in lines)
    return pd.DataFrame(rows, columns=header)


def test_a_reports_files_and_a_models_leave_it_open_together(small_run, rounded, tmp_path):
    (run, test), models = small_run, []
    report.run(run.path, out=tmp_path)
    saved = pick.run(run.path, "eo_max<=0.3", method="trees", out=tmp_path / "model")
    page, card = ((tmp_path / name).read_text("utf-8") for name in ("report.html", "model/CARD.md"))
    (data,) = json.loads(re.search(r'id="datasets">(.*?)</script>', page)[1])
    for model in (model for method in data["methods"] if not method["is_constant"] for model in method["models"]):
        gaps = dict(zip((metric["name"] for metric in data["metrics"]), model["test"], strict=True))
        shown = model["groups"]["test"]
        rows = [[row["group"], *(cell and cell["value"] for cell in row["cells"])] for row in shown["rows"]]
        figures = figures_in(gaps, pd.DataFrame(rows, columns=["Group", *shown["columns"]]), sharing_in(test, False))
        split = run.split(model["name"], "test")
        models.append((pd.Series(split.seeds[0].decision, split.rows), figures))
    stored = json.loads((tmp_path / "model/model.json").read_text("utf-8"))
    gaps = {name: value for name, (value, _, _) in stored["metrics"]["test"].items()}
    figures = figures_in(gaps, markdown_table(card, "Each group's own performance"), sharing_in(test, True))
    models.append((predict.run(tmp_path / "model", test)["decision"], figures))
    counts = pd.read_csv(tmp_path / "tables/counts.csv").query("Label == 1")["Test"].tolist()
    found = possible_small_counts(test, models, counts if rounded else None)
    assert len(models) > 5 and 6 in found
    assert len(found) > 1 if rounded else len(found) == 1
    assert saved.verdicts["eo_max<=0.3"].startswith("not measured") and saved.verdicts["eo_max<=0.3"] in card
    if not rounded:
        return

    assert not {"dp", "dp.g", "dp_ratio", "pass_ratio", "eddi"} & {metric["name"] for metric in data["metrics"]}
    assert counts == ["about 190", "about 150", "<10"]
    assert set(np.ravel(stored["shape"]["cell_counts"])) == {0, 10}
    gaps = [value for model in data["methods"][1]["models"] for split in ("val", "test", "low", "high")
            for metric, value in zip(data["metrics"], model[split] or (), strict=False)
            if metric["name"].partition(".")[0] in ("tpr_gap", "eo_max")]  # fmt: skip
    for name in ("front", "methods", "seeds", "groups", "group_changes", "gaps"):
        shown = pd.read_csv(tmp_path / f"tables/{name}.csv").pipe(lambda t: t[t.Gap == "TPR gap"] if "Gap" in t else t)
        columns = shown.filter(regex="Largest EO gap|Sensitivity|Precision|^trees|^thresholds|^Change")
        gaps += pd.to_numeric(columns.stack(), errors="coerce").dropna().tolist()
        assert columns.size and "rounded to steps of 0.02" in (tmp_path / f"tables/{name}.tex").read_text("utf-8")
    assert np.allclose(np.array(gaps) * 50, np.round(np.array(gaps) * 50))


def test_a_gap_that_counts_the_small_group_has_a_step_of_six_of_its_rows():
    sharing = Sharing.of([np.array([[5000, 3000], [115, 4]])], 10)
    assert (sharing.step("dp"), sharing.step("tpr_gap")) == (0.05, 0.001)


def test_a_lone_persons_outcome_changes_no_cell_of_theirs_and_no_difference():
    frame = table().assign(part=np.resize(["train", "train", "val", "test"], 1200))
    frame.loc[7, "sex"] = "nonbinary"
    described = describe(cohort_of(frame, split="part", sensitive=["sex", "age:55"]))
    shown = (
        pd.DataFrame(counts_table(Description(**described), 10).rows)
        .map(str)
        .rename(columns={2: "label"})
        .set_index([0, 1, "label"])
        .sort_index()
    )
    assert set(shown.loc["sex"].loc["nonbinary"].iloc[:, :3].to_numpy().ravel()) == {"<10"}
    assert shown.loc["age"].iloc[:, :3].stack().str.fullmatch(r"about \d+0").all()
    (warning,) = [warning for warning in shared_warnings(Description(**described)) if "nonbinary" in warning]
    assert not re.search(r"\d", warning)


def test_each_groups_figures_are_scikit_learns_unless_they_give_a_small_count_away():
    rng = np.random.default_rng(0)
    group = np.repeat([0, 1, 2, 3, -1], [200, 150, 40, 1, 60])
    y = np.where(group == 2, np.arange(len(group)) % 20 == 0, rng.integers(0, 2, len(group)))
    score = rng.random(len(y)) * 0.7 + 0.3 * y
    panel = Panel(y, group[:, None], ["a"], 2, np.zeros((len(y), 0)), 10)
    seeds, names = [Scores(score[:, None], (score > 0.5) * 1)], {"a": list("pqrs")}
    records, sharing = group_performance(panel, seeds, names), Sharing.of(panel_counts(panel, names).values(), 10)
    for record, code in ((records[1], 1), (records[4], -1)):
        truth, own = y[group == code], score[group == code]
        expected = [
            sk.recall_score(truth, own > 0.5),
            sk.precision_score(truth, own > 0.5),
            sk.roc_auc_score(truth, own),
        ]
        assert [record[name] for name in ("sensitivity", "precision", "auroc")] == pytest.approx(expected)
    rows = [list(map(str, row)) for row in groups_table(panel, {"m": seeds}, names, sharing, "").rows]
    assert [row[2].split()[0] for row in rows] == ["about", "about", "about", "<19", "about"]
    assert [cell != "–" for cell in rows[2][4:]] == [False, True, False, False, False, False]
    assert set(rows[3][4:]) == {"–"}
