"""The sentences that a report opens with."""

from platform.fronts.analysis import Analysis
from platform.fronts.comparison import Finding
from platform.fronts.intervals import ALPHA, holm
from platform.reporting.departures import departures_sentences
from platform.reporting.headline import and_list, headline, measure_name, spoken
from platform.reporting.table import Number, digits_for
from trainables.metrics.names import is_mixed, metric


def answer(analysis: Analysis) -> list[str]:
    """First the headline, which the terminal shows too; then where its figures come from, and how far they hold."""
    finding = analysis.finding
    sentences = [headline(finding), *evidence(finding)]
    if finding.leader:
        sentences.append(f"{finding.leader} is taken at the knee of its validation front, {analysis.leader.knee.name}.")
    for name in analysis.objectives:
        if floor := analysis.floor.get(name):
            shown = Number(floor, digits=digits_for([floor]))
            sentences.append(f"On this many test rows, a perfectly fair model's {spoken(name)} would be about {shown}.")
    if finding.comparison and finding.classes and analysis.constant:
        change, constant = finding.comparison.overall["accuracy"], analysis.constant.knee.mean("test", "accuracy")
        decided = f"Under the threshold rule {finding.rule}" if len(finding.classes) == 2 else "By the likeliest class"
        sentences.append(
            f"{decided}, accuracy is {Number(change.before)} for {finding.reference}, "
            f"{Number(change.after)} for {finding.leader} and {Number(constant)} for a constant."
        )
    return [*sentences, *_rivals(analysis), *departures_sentences([analysis])]


def evidence(finding: Finding) -> list[str]:
    """The sentences after a headline that one split and a whole study share."""
    disparities = finding.disparities
    sentences = [
        f"Disparities are judged on {disparities.rows:,} held-out rows, each against its own noise, allowing for "
        "their number."
    ]
    if rates := [
        contrast for contrast in disparities.contrasts if contrast.is_rate and contrast.error and not contrast.real
    ]:
        widest = max(rates, key=lambda contrast: contrast.detectable)
        sentences.append(
            f"A gap in {measure_name(widest, finding.classes)} by {widest.attribute} of up to "
            f"{Number(min(widest.detectable, 1), digits=2)} could have gone unseen."
        )
    if finding.comparison:
        overall = finding.comparison.overall
        changes = {n: finding.sharing.interval(n, overall[n].difference.interval) for n in finding.objectives}
        listed = [f"{spoken(n)} {Number(*c, digits=digits_for(c), signed=True)}" for n, c in changes.items()]
        sentences.append(f"The paired changes, with 95% intervals, are {and_list(listed)}.")
    if is_mixed(finding.objectives):
        of_scores, of_decisions = (
            and_list([spoken(name) for name in finding.objectives if metric(name).judges == judged])
            for judged in ("scores", "decisions")
        )
        sentences.append(f"The objectives are mixed: {of_scores} for scores, and {of_decisions} for decisions.")
    return sentences


def _rivals(analysis: Analysis) -> list[str]:
    """The leader against the next method of its kind; and the best of those that read the group, if it does not."""
    if not analysis.ranking:
        return []
    leader, sentences = analysis.leader, []
    rivals = [entry for entry in analysis.ranking[1:] if entry.knee.reads_attribute == leader.knee.reads_attribute]
    if rivals:
        leads = [analysis.lead(leader, rival) for rival in rivals]
        verdict = "cannot be told from"
        if holm([lead.p for lead in leads])[0] < ALPHA:
            verdict = "is ahead of" if leads[0].value > 0 else "is behind"
        sentences.append(f"By test hypervolume {leader.name} {verdict} its nearest rival, {rivals[0].name}.")
    if readers := [entry for entry in analysis.ranking[1:] if entry not in rivals]:
        best = readers[0]
        values = analysis.sharing.figures({name: best.knee.mean("test", name) for name in analysis.objectives})
        figures = [f"{spoken(name)} {Number(value)}" for name, value in values.items()]
        sentences.append(
            f"Methods that read the group to predict are ranked apart: the best, {best.name}, has {and_list(figures)}."
        )
    return sentences
