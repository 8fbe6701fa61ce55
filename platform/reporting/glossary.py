"""What each metric measures, in a sentence for a reader who has only the page or a figure."""

from trainables.metrics.names import metric, title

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
    "coverage": "The share of labels that lie inside their predicted 90% interval.",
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


def spelled_out(name: str) -> str:
    """A metric's title, after its full name if the title is an abbreviation that few readers know."""
    full = FULL_NAMES.get(name.partition(".")[0])
    return f"{full}, {title(name)}" if full else title(name)


def meaning(name: str) -> str:
    """A sentence on what the metric measures."""
    return MEANINGS.get(name.partition(".")[0], metric(name).meaning)
