"""Our GCN, FairGNN and NIFTY on the literature's splits, to set beside the published figures in docs/graphs.md."""

import os
from typing import Any

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from torch import nn
from torch.nn import functional as F
from torch_geometric.nn import GCNConv

from benchmarks.common import dataset
from trainables.data.catalog import data_spec
from trainables.data.cohort import load_cohort
from trainables.methods.registry import MethodRef
from trainables.shape import TEST, TRAIN, VAL
from trainables.tensors.links import Links
from trainables.trial import Runner

BACKBONE = {"backbone": "gcn", "layers": 1, "width": 16, "checks": 20, "calibrate": False}  # as in graph_standard
MODELS: list[tuple[str, dict[str, Any]]] = [
    ("gat", {}),
    ("fairgnn", {"alpha": 4, "beta": 0.01, "read_attribute": True}),  # as NIFTY's code runs it
    ("fairgnn", {"alpha": 1, "beta": 0.01, "read_attribute": True}),
    ("nifty", {"agreement": 0.6}),
]
METRICS = ("auroc", "f1", "dp", "tpr_gap", "alert_rate", "cpd_flip")
SEEDS = range(5)


def compare(name: str, published_alert_rate: float, **options: Any) -> None:
    """Test figures, with no search. NIFTY is also cut where it says yes as often as its published F1 implies."""
    runner = Runner(dataset(name, graph=True, protocol="literature", **options), "cpu")
    runs = [(*model, "0.5") for model in MODELS] + [(*MODELS[-1], f"alert_rate:{published_alert_rate}")]
    for method, settings, threshold in runs:
        outcome = runner.advance(runner.job(MethodRef(method), BACKBONE | settings, SEEDS, threshold))
        assert not outcome.error, outcome.error
        figures = ", ".join(f"{metric} {outcome.results.mean('test', metric):.3f}" for metric in METRICS)
        print(f"{name}, {method} {settings}, threshold {threshold}: {figures}", flush=True)


def reference_auroc(split_seed: int, seed: int, standardised: bool) -> float:
    """PyTorch Geometric's GCN on `german`, trained as NIFTY's code trains it. That code leaves features unscaled."""
    cohort = load_cohort(data_spec({"name": "german", "protocol": "literature", "split_seed": split_seed}))
    columns = np.column_stack([cohort.groups, *(column.values for column in cohort.features.values())])
    x = torch.tensor((columns - columns.mean(0)) / columns.std(0) if standardised else columns).float()
    y, edge_index = torch.tensor(cohort.y).float(), Links(torch.tensor(cohort.edges), len(x)).edge_index
    train, val, test = (np.flatnonzero(cohort.split == split) for split in (TRAIN, VAL, TEST))

    torch.manual_seed(seed)
    convolution, head = GCNConv(x.shape[1], 16, cached=True), nn.Linear(16, 1)
    nn.init.xavier_uniform_(head.weight)
    optimiser = torch.optim.Adam([*convolution.parameters(), *head.parameters()], 1e-3, weight_decay=1e-5)
    history = []
    for _ in range(1000):
        logits = head(convolution(x, edge_index))[:, 0]
        history.append(logits.detach())
        optimiser.zero_grad()
        F.binary_cross_entropy_with_logits(logits[train], y[train]).backward()
        optimiser.step()
    best = min(history, key=lambda logits: float(F.binary_cross_entropy_with_logits(logits[val], y[val])))
    return roc_auc_score(y[test], best[test])


def main() -> None:
    """PARTS chooses among german, bail and scaling."""
    parts = os.environ.get("PARTS", "german bail scaling")
    if "german" in parts:
        compare("german", 0.99)
    if "bail" in parts:
        compare("bail", 0.1, published=True)
    if "scaling" in parts:
        for standardised in (False, True):
            published = np.mean([reference_auroc(0, seed, standardised) for seed in SEEDS])
            others = np.mean([reference_auroc(1 + seed, seed, standardised) for seed in SEEDS])
            print(f"german, standardised={standardised}: AUROC {published:.3f}; on five other splits, {others:.3f}")
