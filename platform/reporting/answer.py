"""The sentences that a report opens with."""

from platform.fronts.analysis import Analysis
from platform.reporting.table import Number, digits_for
from platform.store.records import Trial
from trainables.metrics.names import sign, title


def answer(analysis: Analysis) -> list[str]:
    """What fairness costs here and with which method; then how far that can be trusted."""
    leader, baseline = analysis.leader, analysis.baseline
    knee, accuracy, data = (leader, leader.knee), analysis.objectives[0], analysis.info.data_name
    gaps = [name for name in analysis.objectives if name in analysis.fairness_metrics]

    def value(name: str, trial: Trial = leader.knee) -> str:
        return Number(trial.mean("test", name), digits=digits_for([baseline[1].mean("test", name)])).text

    if leader.knee is baseline[1]:
        figures = " and ".join(f"{title(name)} {value(name)}" for name in analysis.objectives)
        return [f"On {data}, {leader.name} reaches {figures}. This run has no fairer model to set beside it."]

    changes = {name: analysis.difference(knee, baseline, name) for name in analysis.objectives}
    moves = " and ".join(f"{title(name)} from {value(name, baseline[1])} to {value(name)}" for name in gaps)
    change = changes[accuracy]
    price = "at a cost of" if sign(accuracy) * change.value > 0 else "with a gain of"
    sentences = [
        f"On {data}, {leader.name} takes {moves}, {price} {abs(change.value):.3f} in {title(accuracy)} "
        f"({value(accuracy, baseline[1])} to {value(accuracy)}) against {baseline[0].name}.",
        "These are test values at the knee of the validation front. Paired changes, with 95% intervals: "
        + "; ".join(f"{title(n)} {Number(*c, digits=digits_for([c.value]), signed=True)}" for n, c in changes.items())
        + ".",
    ]
    for name in gaps:
        if not changes[name].excludes_zero:
            sentences.append(f"The change in {title(name)} is within noise.")
        if floor := analysis.floor.get(name):
            shown = Number(floor, digits=digits_for([floor]))
            sentences.append(f"A perfectly fair model would show {title(name)} of about {shown} on this many rows.")
    if rivals := [entry for entry in analysis.entries if entry is not leader]:
        rival = max(rivals, key=lambda entry: analysis.validation_volume(entry.front))
        lead = analysis.lead(leader, rival)
        verdict = ("is ahead of" if lead.value > 0 else "is behind") if lead.excludes_zero else "cannot be told from"
        sentences.append(f"By test hypervolume it {verdict} its nearest rival, {rival.name}.")
    if leader.knee.reads_attribute:
        sentences.append(f"{leader.name} reads the attribute at prediction time.")
    if leader.knee.majority:
        sentences.append("Beware: at this threshold the model only predicts the majority.")
    return sentences
