"""What each metric and method is, for a reader who has only the page or a figure."""

import re
from collections.abc import Iterable

from platform.fronts.fold import MethodFront
from platform.reporting.words import spoken
from trainables.metrics.names import metric, title

KNEE = "the best trade-off on validation rows"

FULL_NAMES = {
    "snd": "Structural node distance",
    "cpd": "Counterfactual prediction difference",
    "cpd_flip": "Counterfactual prediction difference",
    "cpd_true": "Counterfactual prediction difference",
    "sakl": "Sensitive-attribute KL divergence",
    "eddi": "Error distribution disparity index",
}
MEANINGS = {
    "auroc": "The area under the ROC curve: how often a positive row scores above a negative one.",
    "auprc": "The area under the curve of precision against recall.",
    "f1": "The harmonic mean of precision and sensitivity.",
    "macro_f1": "F1, averaged over the classes.",
    "accuracy": "The share of decisions that are right.",
    "balanced_accuracy": "The share of decisions that are right, averaged over the classes.",
    "sensitivity": "The share of positive rows that are flagged, or true-positive rate (TPR).",
    "specificity": "The share of negative rows that are not flagged, or one minus the false-positive rate (FPR).",
    "precision": "The share of flagged rows that are positive.",
    "alert_rate": "The share of rows that are flagged.",
    "cost": "The mean cost of a row's decision, where a false alert costs 1 and a missed case the rule's ratio.",
    "brier": "The mean squared error of the probabilities.",
    "ece": "Expected calibration error: how far the probabilities lie from the observed rates.",
    "rmse": "The root of the mean squared error.",
    "mae": "The mean absolute error.",
    "crps": "Continuous ranked probability score: the error of the whole predicted distribution.",
    "coverage": "The share of labels that lie inside their predicted 90% interval. It should be near 0.9.",
    "interval_width": "The mean width of the predicted 90% intervals.",
    "coverage_gap": "How far the groups lie apart in the coverage of their intervals.",
    "width_gap": "How far the groups lie apart in the width of their intervals.",
    "eo": "Equalised odds: the mean of the gaps between groups in true-positive and in false-positive rate.",
    "eo_max": "Equalised odds: the largest gap between groups in true-positive or false-positive rate.",
    "tpr_gap": "The largest gap between groups in true-positive rate.",
    "fpr_gap": "The largest gap between groups in false-positive rate.",
    "eo_joint": "The largest equalised-odds gap between intersections of the attributes.",
    "eo_ks": "Equalised odds at any threshold: the Kolmogorov–Smirnov distance between groups' scores within a label.",
    "dp": "Demographic parity: the largest gap between groups in the share of rows that are flagged.",
    "dp_ratio": "The lowest group's share of rows that are flagged, over the highest group's.",
    "pass_ratio": "The lowest group's share of rows that are not flagged, over the highest group's.",
    "eo_ratio": "The lowest group's true-positive or false-positive rate over the highest's, whichever is smaller.",
    "min_sensitivity": "The sensitivity of the group in which it is lowest.",
    "min_specificity": "The specificity of the group in which it is lowest.",
    "min_auroc": "The AUROC of the group in which it is lowest.",
    "eddi": "How far each group's error rate lies from the overall one, on average.",
    "calibration_gap": "How far two groups differ in observed less expected positives per row, in any range of scores.",
    "sakl": "How far the groups' distributions of scores lie apart.",
    "eddi_cont": "How far the groups' scores lie apart among rows with a similar label.",
    "partial_corr": "The correlation of the score with the attributes, given the label.",
    "hsic": "Hilbert–Schmidt independence criterion: any dependence of the score on the attributes, given the label.",
    "snd": "How far the probabilities of similar nodes lie apart, on average.",
    "cpd": "How far a node's probability moves when its group is changed, with the features that follow from it.",
    "cpd_flip": "How far a node's probability moves when its group alone is changed.",
    "cpd_true": "How far a node's probability moves under the simulation's exact counterfactual.",
}
ABBREVIATIONS = {  # in a few words, and then what the letters stand for
    "auroc": "how well scores rank the rows (area under the ROC curve)",
    "auprc": "how well the scores find positives (area under the precision-recall curve)",
    "f1": "the harmonic mean of precision and sensitivity",
    "macro_f1": "the harmonic mean of precision and sensitivity, over the classes",
    "ece": "the error of the probabilities (expected calibration error)",
    "rmse": "the typical error (root mean squared error)",
    "mae": "the mean absolute error",
    "crps": "the error of the whole distribution (continuous ranked probability score)",
    "eo": "the gap between groups' error rates (equalised odds)",
    "eo_max": "the largest gap in error rates (equalised odds)",
    "eo_joint": "the gap between intersections' error rates (equalised odds)",
    "eo_ratio": "the ratio of groups' error rates (equalised odds)",
    "eo_ks": "the gap between groups' scores (equalised odds, Kolmogorov–Smirnov)",
    "tpr_gap": "the gap in true-positive rates",
    "fpr_gap": "the gap in false-positive rates",
    "dp": "the gap in alert rates (demographic parity)",
    "dp_ratio": "the ratio of alert rates (demographic parity)",
    "min_auroc": "the worst group's ranking accuracy (area under the ROC curve)",
    "eddi": "the spread of groups' errors (error distribution disparity index)",
    "eddi_cont": "the gap between groups' predictions (error distribution disparity index)",
    "sakl": "the divergence of groups' scores (sensitive-attribute Kullback–Leibler)",
    "hsic": "the scores' dependence on groups (Hilbert–Schmidt independence criterion)",
    "snd": "the gap between similar nodes (structural node distance)",
    "cpd": "the effect of a node's group (counterfactual prediction difference)",
    "cpd_flip": "the direct effect of group (counterfactual prediction difference)",
    "cpd_true": "the true effect of group (counterfactual prediction difference)",
}
METHOD_MEANINGS = {
    "constant": "one prediction for everyone",
    "plain": "a model with no fairness penalty",
    "trees": "boosted trees (or your estimator) with no fairness penalty",
    "scores": "your own model's scores",
    "cicfm": "a fairness penalty by conditional flow matching",
    "cicfm_histogram": "cicfm's fairness penalty, from histograms",
    "cicfm_paper": "a fairness penalty by conditional flow matching, as published",
    "mmd": "a fairness penalty by maximum mean discrepancy",
    "hsic": "a fairness penalty by a kernel test of independence",
    "adversarial": "training against a network that guesses the group",
    "reweighing": "training on rows weighted by group and label",
    "ffvae": "a flexibly fair variational autoencoder",
    "farconvae": "a fair contrastive variational autoencoder",
    "fairehr_clp": "contrastive learning against synthetic patients",
    "flmd": "a fair model with learned confounders",
    "thresholds": "a threshold for each group",
    "postprocess": "decisions adjusted to meet a bound",
    "oxonfair": "decisions adjusted by the library OxonFair",
    "exponentiated_gradient": "fairlearn's random mixture of reweighted models",
    "sifair": "a fair transport of a graph network's nodes, by stochastic interpolants",
    "sifair_paper": "a fair transport of a graph network's nodes, as published",
    "backbone": "a graph network with no fairness penalty",
    "gat": "a graph attention network with no fairness penalty",
    "gat_smoothed": "a graph attention network, smoothed over similar nodes",
    "mlp": "a network that ignores the edges, with no fairness penalty",
    "fairgnn": "a graph network trained against one that guesses the group",
    "nifty": "a graph network trained to ignore a change of group",
    "causalgnn": "a graph network with direct penalties on its gaps",
    "bridge": "a fair transport of the nodes by a Schrödinger bridge",
}


def in_words(name: str) -> str:
    """A metric within a sentence, without an abbreviation."""
    base, _, attribute = name.partition(".")
    return ABBREVIATIONS.get(base, spoken(base)).partition(" (")[0] + (f" by {attribute}" if attribute else "")


def method_meaning(entry: MethodFront) -> str:
    """What a method is, in a few words."""
    return METHOD_MEANINGS.get(entry.knee.implementation or entry.knee.method, "a method of your own")


def terms_in(text: str, methods: Iterable[MethodFront]) -> dict[str, str]:
    """The abbreviations and the names of methods that a text uses and does not explain, with their meanings."""
    known = {title(name): words for name, words in ABBREVIATIONS.items()} | {"knee": KNEE}
    known |= {spoken(name): words for name, words in ABBREVIATIONS.items()}
    known |= {entry.name: method_meaning(entry) for entry in methods}
    used = re.findall(rf"\b({'|'.join(map(re.escape, sorted(known, key=len, reverse=True)))})(?!\w)", text)
    spellings = {term.casefold(): term for term in used if known[term] not in text}
    return {term: known[term] for term in spellings.values()}


def spelled_out(name: str) -> str:
    """A metric's title, after its full name if the title is an abbreviation that few readers know."""
    full = FULL_NAMES.get(name.partition(".")[0])
    return f"{full}, {title(name)}" if full else title(name)


def meaning(name: str) -> str:
    """A sentence on what the metric measures."""
    return MEANINGS.get(name.partition(".")[0], metric(name).meaning)
