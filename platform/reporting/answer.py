"""The sentences that a report opens with."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from platform.fronts.analysis import Analysis
from platform.fronts.fold import FoldFronts
from platform.fronts.methods import PooledMethod
from platform.fronts.study import StudyAnalysis
from platform.reporting.departures import departures_sentences, what_ran
from platform.reporting.headline import disparity_rows, headline, model_names
from platform.reporting.matched import matched_sentences
from platform.reporting.runs import runs_sentences
from platform.reporting.sites import sites_sentences
from platform.reporting.table import Number, ReportTable, digits_for, markdown_text
from platform.reporting.words import and_list, measure_name, repeats, spoken
from trainables.metrics.names import is_mixed, metric

PARAGRAPH = "\n\n"
TOO_FEW_DEGREES = 2.5  # of freedom: with fewer, an interval is nearly twice as wide as its error alone would make it


@dataclass(frozen=True)
class Answer:
    """What the terminal, the page and a card open with, in this order."""

    sentence: str  # what fairness costs, and how sure that is
    table: ReportTable | None = None  # before and after
    findings: list[str] = field(default_factory=list)  # short paragraphs; the first says who lost
    terms: dict[str, str] = field(default_factory=dict)  # what each name and abbreviation above means
    details: list[str] = field(default_factory=list)  # how far it holds. Only the page has these

    def markdown(self) -> str:
        """All but the details."""
        table = [self.table.markdown().strip()] if self.table else []
        terms = "\n".join(f"- **{markdown_text(term)}:** {markdown_text(text)}" for term, text in self.terms.items())
        return "\n\n".join([markdown_text(self.sentence), *table, *map(markdown_text, self.findings), terms]).strip()


def answers(study: StudyAnalysis) -> list[Answer]:
    """One for each data set."""
    first, *details = answer(study)
    return [Answer(paragraph, details=details) for paragraph in first.split(PARAGRAPH)]


def answer(study: StudyAnalysis) -> list[str]:
    """First what the terminal shows too, with a PARAGRAPH for each data set; then how far that holds."""
    missing = [sentence for folds in study.by_dataset.values() for sentence in _missing(folds)]
    paragraphs = list(map(_paragraph, study.datasets))
    paragraphs += [" ".join([*missing, *what_ran(study.folds)])]
    sentences = [PARAGRAPH.join(filter(None, paragraphs)) or "No method has a useful trial in every fold."]
    if any(analysis.has_folds for analysis in study.datasets):
        sentences.append(
            "Each fold chooses its leading method and its knee on its own validation rows. Gaps are taken from the "
            "summed test counts of the folds, and changes are tested by Nadeau and Bengio's corrected t-test."
        )
    for analysis in study.datasets:
        first, *rest = [*_evidence(analysis), *_rivals(analysis), *matched_sentences(analysis)]
        sentences += [first if study.is_single else f"On {analysis.name}: {first}", *rest]
    return [*sentences, *departures_sentences(study.folds)]


def _paragraph(analysis: Analysis) -> str:
    return " ".join(
        [headline(analysis), *_first_method(analysis), *sites_sentences(analysis), *runs_sentences(analysis)]
    )


def _first_method(analysis: Analysis) -> Iterator[str]:
    """The space's first fair method is the one under study, so the answer gives its figures even if another leads."""
    leaders = {entry.name for entry, _ in analysis.leader}
    for method in [own for own in analysis.methods if own in analysis.ranking][:1]:
        if analysis.changes and method.name not in leaders:
            kind = ", which reads the group to predict," if method.reads_attribute else ""
            yield f"At its own knee, {method.name}{kind} has {_knee_figures(analysis, method)}."


def _knee_figures(analysis: Analysis, method: PooledMethod) -> str:
    return and_list([f"{spoken(name)} {Number(analysis.value(method.knee, name))}" for name in analysis.objectives])


def _missing(folds: list[FoldFronts]) -> Iterator[str]:
    """What one data set lacks: results, or a useful trial of some method."""
    name, begun = folds[0].info.data_name, [fold for fold in folds if fold.finished]
    if not begun:
        yield f"No trial has finished on {name}."
    elif len(begun) < len(folds):
        yield f"The study is incomplete: {name} has {len(begun)} of its {len(folds)} folds."
    entries = [entry for fold in begun for entry in fold.finished]
    methods = {entry.name: [own for own in entries if own.name == entry.name] for entry in entries}
    if unfinished := [method for method, own in methods.items() if len(own) < len(begun)]:
        yield f"On {name}, some folds lack {and_list(unfinished)}."
    if useless := [entry for entry in entries if not entry.front]:
        names = list(dict.fromkeys(entry.name for entry in useless))
        where = f" in {sum(len(f.entries) < len(f.finished) for f in begun)} of {len(begun)} folds" if begun[1:] else ""
        first = useless[0].run
        cause = first.why_none_is_useful([trial for entry in useless if entry.run is first for trial in entry.trials])
        yield f"On {name}, {and_list(names)} {'have' if names[1:] else 'has'} no useful trial{where}. {cause}."


def _evidence(analysis: Analysis) -> Iterator[str]:
    rows = disparity_rows(analysis)
    yield f"Disparities are judged on {rows}, each against its own noise, allowing for their number."
    contrasts, classes = analysis.disparities.contrasts, analysis.info.data.classes
    if rates := [contrast for contrast in contrasts if contrast.is_rate and contrast.error and not contrast.real]:
        widest = max(rates, key=lambda contrast: contrast.detectable)
        yield (
            f"A gap in {measure_name(widest, classes)} by {widest.attribute} of up to "
            f"{Number(min(widest.detectable, 1), digits=2)} could have gone unseen."
        )
    if analysis.changes:
        yield from _changes(analysis)
    for name in analysis.objectives:
        if floor := analysis.floor.get(name):
            shown = Number(floor, digits=digits_for([floor]))
            yield f"On this many test rows, a perfectly fair model's {spoken(name)} would be about {shown}."
    if is_mixed(analysis.objectives):
        of_scores, of_decisions = (
            and_list([spoken(name) for name in analysis.objectives if metric(name).reads == judged])
            for judged in ("scores", "decisions")
        )
        yield f"The objectives are mixed: {of_scores} for scores, and {of_decisions} for decisions."


def _changes(analysis: Analysis) -> Iterator[str]:
    found, classes = [analysis.changes[name] for name in analysis.objectives], analysis.info.shape.classes
    shown = {change.metric: analysis.sharing.interval(change.metric, change.interval) for change in found}
    listed = [f"{spoken(name)} {Number(*own, digits=digits_for(own), signed=True)}" for name, own in shown.items()]
    yield f"The paired changes, with 95% intervals, are {and_list(listed)}."
    if any(change.difference.error and change.difference.freedom < TOO_FEW_DEGREES for change in found):
        yield f"With so few {repeats(analysis)}, intervals are too wide to show any but a large change: run more."
    if classes and analysis.constants:
        change, (reference, leader) = analysis.changes["accuracy"], model_names(analysis)
        decided = f"Under the threshold rule {analysis.info.rule}" if classes == 2 else "By the likeliest class"
        yield (
            f"{decided}, accuracy is {Number(change.before)} for {reference}, {Number(change.after)} for {leader} "
            f"and {Number(analysis.value(analysis.constants[0].knee, 'accuracy'))} for a constant."
        )


def _rivals(analysis: Analysis) -> Iterator[str]:
    """The first method against the next of its kind; and the best of those that read the group, if it does not."""
    if not analysis.ranking:
        return
    first, *others = analysis.ranking
    if rivals := [method for method in others if method.reads_attribute == first.reads_attribute]:
        _, verdict = analysis.leads[rivals[0]]
        words = {"behind": "is ahead of", "ahead": "is behind"}.get(verdict, "cannot be told from")
        yield f"By test hypervolume {first.name} {words} its nearest rival, {rivals[0].name}."
    if readers := [method for method in others if method not in rivals]:
        best, figures = readers[0], _knee_figures(analysis, readers[0])
        yield f"Methods that read the group to predict are ranked apart: the best, {best.name}, has {figures}."
