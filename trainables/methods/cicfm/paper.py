"""The settings that the paper prints, and plain words for each way of departing from them."""

from collections.abc import Mapping
from typing import Any

from trainables.shape import Shape

# The choices that leave a flow out. They are said first.
WITHOUT_FLOW = {
    ("estimator", "binned"): "no density flow was trained: ξ comes from histograms of the scores",
    ("generator", "none"): "no flow makes the prediction: a linear head does",
    ("generator", "gaussian"): "no flow makes the prediction: a Gaussian head does",
}
# What each other choice does, where it is not the paper's. The keys are (setting, value).
CHOICES: dict[tuple[str, Any], str] = {
    ("generator", "endpoint"): "the flow predicts its endpoint, not its velocity",
    ("generator", "distribution"): "the flow shapes the residual of a Gaussian head, on a transformed label",
    ("prediction", "mean"): "predicts the mean, not one draw from the generator's flow",
    ("estimator", "cell_flows"): "estimates ξ from the velocities of a small flow for each label and group, whose last "
    "layer is fitted by least squares, not from the likelihoods of joint flows",
    ("estimator", "velocity"): "estimates ξ from the velocities of flows, not from their likelihoods",
    ("standardise", True): "standardises the prediction for the penalty",
    ("equal_cells", True): "weights every label and group alike in the penalty",
    ("penalise_interval", True): "penalises the ends of the 90% interval too",
    ("ema_baseline", False): "β averages the densities of small groups, not a baseline",
    ("keep", "penalised_loss"): "keeps the weights with the best penalised validation loss",
    ("keep", "auroc"): "keeps the weights with the best validation AUROC",
    ("head_training", "xi"): "only ξ trains the heads",
    ("head_network", "damped"): "the heads have a closed-form part",
    ("read_q_at", "same"): "reads Q at Z, not at the permuted Z′",
    ("z_noise", "both"): "adds noise to Z as well as to Z′",
    ("permute", "near_labels"): "permutes Z among near labels, not across the batch",
    ("solver", "heun"): "takes Heun steps, not Euler steps",
    ("adaptive", True): "solves log-densities with adaptive steps",
    ("probes", 0): "takes the exact trace, not Hutchinson's estimate",
    ("lr_schedule", "cosine"): "the learning rate decays",
}
NUMBERS = {
    "ode_steps": "ODE steps",
    "channels": "U-Net channels",
    "width": "width",
    "head_width": "head width",
    "batch_size": "batch size",
    "lr": "learning rate",
    "dropout": "dropout",
    "weight_decay": "weight decay",
    "ema_beta": "β",
    "warmup": "warm-up share",
}
ENCODERS = {"boosted": "gradient-boosted trees", "mlp": "an MLP", "summary": "an MLP on summaries"}
APPENDIX_C_GRID = {"lr": (1e-4, 5e-5, 1e-5), "dropout": (0, 0.1, 0.2, 0.3)}


def paper_schedule(shape: Shape) -> dict[str, Any]:
    """How the paper trains: appendix B.2 for a numeric label, and appendix C for classes."""
    if shape.classes:
        early_stopping = {"keep": "auroc", "checks": 100, "patience": 10}
        return {"epochs": 100, "batch_size": 128, "lr": 1e-4, "weight_decay": 0.0} | early_stopping
    return {"epochs": 50, "batch_size": 64, "lr": 1e-3, "weight_decay": 1e-4, "checks": 1}


def describe_differences(used: Mapping[str, Any], printed: Mapping[str, Any], shape: Shape) -> list[str]:
    """Phrases for the settings in `used` that differ from the paper's. All the numbers share one phrase."""
    grid = APPENDIX_C_GRID if shape.classes else {}
    changed = {key: value for key, value in used.items() if value not in grid.get(key, (printed[key],))}
    phrases = [phrase for (key, value), phrase in WITHOUT_FLOW.items() if used[key] == value]
    if used["encoder"] != "unet":
        phrases.append(f"encodes with {ENCODERS.get(used['encoder'], used['encoder'])}, not the U-Net")
    phrases += [phrase for (key, value), phrase in CHOICES.items() if key in changed and changed[key] == value]
    if shape.covariates and used["estimator"] == "likelihood":
        phrases.append("Z holds the group as well as the continuous attributes")
    if "head_lr" in changed:
        phrases.append("the heads have a learning rate of their own")
    if "checks" in changed and not shape.classes:
        phrases.append("keeps the weights with the best penalised validation loss, not the last")
    elif used["keep"] == "auroc" and (used["checks"] != used["epochs"] or "patience" in changed):
        phrases.append("stops early by another rule than ten epochs without a gain")
    if used["epochs"] is None:
        phrases.append(f"trains for {used['steps']} steps, not {printed['epochs']} epochs")
    elif "epochs" in changed:
        phrases.append(f"trains for {used['epochs']} epochs, not {printed['epochs']}")
    numbers = [f"{name} {changed[key]:g} (paper {printed[key]:g})" for key, name in NUMBERS.items() if key in changed]
    return [*phrases, ", ".join(numbers)] if numbers else phrases
