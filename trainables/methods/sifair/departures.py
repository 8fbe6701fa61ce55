"""How some settings of SI-Fair differ from the paper's, in words for a report or a card."""

import math
from collections.abc import Mapping
from typing import Any

from trainables.shape import Shape

# For each setting that the paper fixes, what another value means. `{used}` and `{paper}` are the two values.
PHRASES = {
    "backbone": "the backbone is {used}, not a GAT",
    "backbone_layers": "a backbone of {used} layers, not {paper}",
    "backbone_width": "a backbone of width {used}, not {paper}",
    "read_attribute": "the attribute is not read to predict",
    "components": "only {used} directions of the embedding are kept, so the map T is not invertible",
    "keep_features": "the features C are not a part of the state",
    "disentangle": "no part S^b of the embedding is split off and removed",
    "lipschitz": "a Lipschitz penalty over similar pairs is added to the loss",
    "consistency": "a penalty on differences between counterfactuals is added to the loss",
    "score_loss": "the score is learned as a denoiser, not by equation 13",
    "time_margin": "training draws no time within {used:g} of either end",
    "losses": "only the {used} field is trained and used",
    "sigma_scale": "σ(t) is scaled by {used:.3g}",
    "batch_size": "batches of {used}, not {paper}",
    "lr": "a learning rate of {used:.3g}, not {paper}",
    "lr_schedule": "the learning rate decays along a cosine",
    "l2": "Adam's weight decay is {used:g}, not {paper:g}",
    "weight_decay": "AdamW's weight decay of {used:g} is added",
    "checks": "the weights kept are the best of {used} validation checks, not the last",
    "sampler": "the transport jumps to predicted endpoints, and integrates no equation",
    "transport_steps": "transport steps: {used}, not {paper}",
    "drift": "the drift is v − γγ̇s, not v",
    "eps0": "ε₀ is {used:.3g}, not {paper}",
    "diffusion": "the diffusion is tapered, ε(t) = 4ε₀γ², not constant",
    "paths": "a prediction averages SDE paths that all nodes share, and is not one draw",
    "invariance": "the classifier has a direct penalty on differences between similar nodes and counterfactuals",
    "parity": "the classifier has a direct penalty on differences between groups' scores",
}
FORMS = {
    "endpoint": "one network, without the two branches, corrects a linear estimate of each node's endpoint; "
    "smoothing is computed, not learned",
    "target": "no flow: nodes go straight to a linear estimate of their target",
    "none": "no transport: the classifier reads the backbone's representation",
}
TRAINING_NODES = 8192  # the most that fields are trained on
OF_THE_SDE = {"diffusion", "paths"}
OF_THE_FLOW = OF_THE_SDE | {
    *("score_loss", "time_margin", "losses", "sigma_scale", "sampler", "transport_steps", "drift", "eps0"),
    *("batch_size", "lr", "lr_schedule", "l2", "weight_decay", "checks"),
}
IDLE_IN_FORM = {
    "endpoint": {"score_loss"},
    "paper": {"lipschitz", "consistency"},
    "target": OF_THE_FLOW,
    "none": OF_THE_FLOW | {"lipschitz", "consistency"},
}


def departures_by_setting(used: Mapping[str, Any], form: str, paper: Mapping[str, Any], shape: Shape) -> dict[str, str]:
    """A phrase for each setting that departs from the paper and has an effect, the largest changes first."""
    learned = used["transport"] == "learned"
    found = {"fields" if learned else "transport": FORMS[form]} if form in FORMS else {}
    left_out = IDLE_IN_FORM.get(form, set()) | _no_departure(used)
    for name, phrase in PHRASES.items():
        if name not in left_out and used[name] != paper[name]:
            found[name] = phrase.format(used=used[name], paper=paper[name])
    if learned and used["epochs"] != paper["epochs"]:
        epochs = used["epochs"] or used["steps"] / math.ceil(shape.train_rows / used["batch_size"])
        found["epochs"] = f"epochs of training: {epochs:.3g}, not {paper['epochs']}"
    if learned and shape.train_rows > TRAINING_NODES:
        found["nodes"] = f"the fields are trained on {TRAINING_NODES:,} of the training nodes"
    return found


def _no_departure(used: Mapping[str, Any]) -> set[str]:
    names = set()
    if used["components"] >= used["backbone_width"]:
        names.add("components")
    if used["sampler"] == "jump":
        names |= OF_THE_SDE | {"drift", "eps0"}
    if used["eps0"] == 0:
        names |= OF_THE_SDE
    if 0.01 <= used["eps0"] <= 0.5:  # the paper chooses it on validation, within this range
        names.add("eps0")
    return names
