import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from platform.search.options import parse_duration
from search_spaces.loading import SHIPPED, load_space
from search_spaces.ranges import Range
from search_spaces.schema import SpaceFile
from search_spaces.syntax import parse_override, parse_yaml
from tests.helpers import TINY_GRAPH, sweep_without_ray, table
from trainables.base.errors import BadInput
from trainables.data.spec import Part
from trainables.metrics.constraints import parse_constraints


def written(folder, text):
    (folder / "space.yaml").write_text(text)
    return folder / "space.yaml"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "at least the key 'methods'"),
        ("trials: 3", "methods: Field required"),
        ("methods: {plain: }\ntrails: 3", "Did you mean 'trials'"),
        ("methods: {cicmf: }", "Did you mean 'cicfm'"),
        ("methods: {cicfm: {lamm: 1}}", "methods.cicfm: unknown key 'lamm'. Did you mean 'lam'"),
        ("methods: {cicfm: {lam: {log: [3, 1]}}}", "lam: the range is empty"),
        ("methods: {cicfm: {lam: {choice: []}}}", "the range is empty"),
        ("methods: {cicfm: {lam: {log: [0, 1]}}}", "above 0"),
        ("methods: {cicfm: {lam: [1, 2]}}", "choice"),
        ("methods: {cicfm: {warmup: {uniform: [0, 2]}}}", "warmup: Input should be less than or equal to 1"),
        ("methods: {cicfm: {width: {uniform: [8, 64]}}}", "width: Input should be a valid integer"),
        ("methods: {cicfm: {lam: 1, lam: 2}}", "'lam' appears twice"),
        ("methods: {cicfm: }\nablations: {cicfm: {a: {wramup: 0}}}", "ablation 'a'.*'warmup'"),
        ("methods: {cicfm: }\nobjectives: [auroc, eoo]", "Did you mean 'eo'"),
        ("methods: {cicfm: }\nobjectives: [eo, auroc]", "accuracy metric first"),
        ("methods: {cicfm: }\nthreshold: sensitivity", "sensitivity:0.8"),
        ("methods: {cicfm: }\ndata: {name: adult, leak: 1}", "data: unknown key 'leak'"),
        ("methods: {'nowhere:Method': }", "cannot load 'nowhere:Method'"),
        ("methods: {'os:getcwd': }", "not a subclass"),
        ("methods: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("a: " + "[" * 5000, "nested 16 deep"),
        ("methods: {cicfm: {lam: {choice: [!!set {a}]}}}", "only text, numbers"),
        ("a: &a [*a]", "at most"),
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(30)), "at most"),
        ("#" * 300_000, "at most 262,144 bytes"),
    ],
    ids=range(25),
)
def test_a_bad_space_is_refused_with_its_cause(text, cause, tmp_path):
    with pytest.raises(BadInput, match=cause):
        load_space(written(tmp_path, text))


@pytest.mark.parametrize(
    ("space", "data", "cause"),
    [
        ({"methods": {"sifair": {}}}, {}, "no edges. Give --edges"),
        (
            {"methods": {"sifair": {"counterfactual": "true"}}},
            {"edges": "knn"},
            "cannot give the 'true' counterfactual",
        ),
        ({"methods": {"gat": {}}, "objectives": ["auroc", "cpd_true"]}, {"edges": "knn"}, "exact counterfactuals"),
        ({"methods": {"plain": {"encoder": {"choice": ["mlp", "lstm"]}}}}, {}, "'lstm' reads series"),
        ({"methods": {"plain": {}}, "objectives": ["rmse", "eo"]}, {}, "does not apply to a binary label"),
        ({"methods": {"plain": {}}, "objectives": ["auroc", "eo.race"]}, {}, "unknown attribute 'race'"),
    ],
)
def test_a_space_that_does_not_suit_the_data_touches_nothing(space, data, cause, tmp_path):
    with pytest.raises(BadInput, match=cause):
        sweep_without_ray(space, tmp_path / "run", table(), data | {"label": "outcome", "sensitive": "sex"})
    assert not (tmp_path / "run").exists()


def test_scalars_mean_what_they_look_like():
    assert parse_yaml("[1e-3, 010, no, on, 10:30, 2020-01-01, true, ~]") == [
        1e-3,
        10,
        "no",
        "on",
        "10:30",
        "2020-01-01",
        True,
        None,
    ]


def test_overrides():
    texts = ["cicfm.lam=3", "data.split_seed=1", "threshold=accuracy", "*.width={choice: [8, 16]}"]
    space = load_space("cicfm_pareto", {"name": "adult"}, dict(map(parse_override, texts)))
    assert (space.methods["cicfm"].fixed["lam"], space.data.split_seed, space.file.threshold) == (3, 1, "accuracy")
    assert space.methods["plain"].ranges == {"width": Range("choice", (8, 16))}
    assert space.data.sensitive == ["sex"]
    assert load_space("sifair_pareto", {}, dict([parse_override("sifair.counterfactual=true")]))
    with pytest.raises(BadInput, match="Did you mean 'cicfm'"):
        load_space("cicfm_pareto", {}, {"cicmf.lam": 1})
    with pytest.raises(BadInput, match="Did you mean 'cicfm_pareto'"):
        load_space("cicfm_paretto")


def test_choices_are_spelt_as_the_settings_hold_them():
    ranges = {"counterfactual": {"choice": ["shift", True]}, "eps0": {"choice": ["0.1", 0.1, 1]}}
    found = load_space({"methods": {"sifair": ranges}}).methods["sifair"].ranges
    assert [span.values for span in found.values()] == [("shift", "true"), (0.1, 1.0)]


def test_an_optional_method_is_left_out_where_it_cannot_run(tmp_path):
    overrides = {"trials": 1, "seeds": 1, "audit": False, "*.steps": 2}
    run = sweep_without_ray("cicfm_baselines", tmp_path, table(), {"label": "lab", "sensitive": "sex"}, overrides)
    left_out = set(load_space("cicfm_baselines").methods) - {trial.method for trial in run.trials.values()}
    assert left_out == {"mmd", "reweighing", "thresholds"}


def test_a_spaces_files_lie_beside_it(tmp_path):
    space = load_space(written(tmp_path, "methods: {plain: }\ndata: {path: a.csv, label: y, positive: no}"))
    assert (space.data.path, space.data.positive) == (str(tmp_path / "a.csv"), "no")


@pytest.mark.parametrize("name", SHIPPED)
def test_every_shipped_space_runs_at_a_tiny_budget(name, tmp_path):
    graph = name.startswith(("sifair", "graph"))
    space = load_space(name)
    binary = not {"rmse", "crps"} & set(space.file.objectives or [])
    data = TINY_GRAPH if graph else {"name": "simulation", "rows": 400, "min_group": 2, "binary": binary}
    entries = space.methods.values()
    tiny = {"data": data, "folds": None, "trials": 1, "seeds": 1, "audit": False}
    tiny |= {"*.transport_steps": 2, "*.backbone_steps": 3} if name.startswith("sifair") else {}
    tiny |= {"*.max_iter": 2} if name == "decisions_rivals" else {}
    small = {"steps": 3, "epochs": None, "checks": 1, "width": 8} | ({} if graph else {"channels": 2})
    tiny |= {f"{entry.name}.{key}": small[key] for entry in entries if entry.method.is_network for key in small}
    run = sweep_without_ray(name, tmp_path, overrides=tiny)
    assert [trial.error for trial in run.trials.values()] == [None] * (1 + sum(1 + len(s.ablations) for s in entries))


WORDS = st.sampled_from(
    ["cicfm", "lam", "log", "choice", "int", "name", "adult", "auroc", "eo", "method", "encoder", "path"]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=8,
)


@given(
    st.dictionaries(st.sampled_from(list(SpaceFile.model_fields)), VALUES, max_size=2),
    st.dictionaries(WORDS, VALUES, max_size=2),
)
def test_any_space_is_understood_or_refused(keys, block):
    with contextlib.suppress(BadInput):
        assert load_space({"methods": {"cicfm": block}} | keys).methods


@given(st.floats(1e-9, 1e6), st.floats(1.01, 1e6), st.floats(0, 1), st.sampled_from(["log", "uniform"]))
def test_a_range_holds_its_points(low, factor, share, kind):
    span = Range.parse({kind: [low, low * factor]})
    assert span.holds(span.at(share))


def test_the_small_parsers():
    assert Part.parse("age: 40, 65.5").bands == ["<40", "40-65.5", ">=65.5"]
    assert [parse_duration(text) for text in ("90", "1.5 min", "1h30m", "2 days")] == [90, 90, 5400, 172_800]
    found = parse_constraints(["eo <= 0.05, AUROC>.8 and eo.a b≤1e-2"], ["eo", "auroc", "eo.a b"])
    assert list(map(str, found)) == ["eo<=0.05", "auroc>0.8", "eo.a b<=0.01"]
    for text in ("eo=0.05", "eo<=0,05", "eo<=nan", "", "eo<=5%"):
        with pytest.raises(BadInput, match="comparison such as"):
            parse_constraints([text], ["eo"])
