"""What a report opens with: one sentence, a small table, a few findings, and then how far they hold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from platform.fronts.analysis import Analysis
from platform.fronts.exported import ExportedAnalysis
from platform.fronts.fold import FoldFronts
from platform.fronts.privacy import Sharing
from platform.fronts.recommendation import recommended
from platform.fronts.study import StudyAnalysis
from platform.reporting.departures import departures_sentences, what_ran
from platform.reporting.findings import clearest_disparity, findings, lead
from platform.reporting.glossary import method_meaning, terms_in
from platform.reporting.headline import before_and_after, headline
from platform.reporting.matched import matched_sentences
from platform.reporting.runs import runs_sentences
from platform.reporting.sites import sites_sentences
from platform.reporting.table import Number, ReportTable, digits_for, markdown_text
from platform.reporting.words import measure_name, repeats, spoken
from platform.store.folder import Run
from platform.store.records import Trial
from trainables.base.errors import and_list
from trainables.data.weights import weighting_sentence
from trainables.metrics.names import is_mixed, metric
from trainables.scoring.thresholds import Decider

TOO_FEW_DEGREES = 2.5  # of freedom: with fewer, an interval is nearly twice as wide as its error alone would make it


@dataclass(frozen=True)
class Answer:
    """What the terminal, the page and a card open with, in this order."""

    sentence: str  # what fairness costs, and how sure that is
    table: ReportTable | None = None  # before and after
    findings: list[str] = field(default_factory=list)  # short paragraphs; the first says who lost
    notes: list[str] = field(default_factory=list)  # more of them, for which the terminal has no room
    terms: dict[str, str] = field(default_factory=dict)  # what each name and abbreviation above means
    details: list[str] = field(default_factory=list)  # how far it holds. Only the page has these

    def markdown(self) -> str:
        """All but the details."""
        table = [self.table.markdown().strip()] if self.table else []
        terms = "\n".join(f"- **{markdown_text(term)}:** {markdown_text(text)}" for term, text in self.terms.items())
        return "\n\n".join(
            [markdown_text(self.sentence), *table, *map(markdown_text, self.findings + self.notes), terms]
        ).strip()


def answers(study: StudyAnalysis) -> list[Answer]:
    """One for each data set."""
    found, analyses = [], {analysis.name: analysis for analysis in study.datasets}
    for name, folds in study.by_dataset.items():
        missing = list(_missing(folds))
        if not (analysis := analyses.get(name)):
            found.append(Answer(f"On {name}, no method has a useful trial in every fold yet.", findings=missing))
            continue
        others = [*map(" ".join, [lead(analysis), sites_sentences(analysis), runs_sentences(analysis), missing])]
        answer = _answer(analysis, [*others, _pick(analysis)], " ".join([*_under_study(analysis), *what_ran(folds)]))
        found.append(replace(answer, details=list(_details(analysis))))
    return found


def model_answer(run: Run, trial: Trial, decider: Decider, sharing: Sharing) -> Answer:
    """For the card of a model of this fold. For the model that a report recommends, it is the report's."""
    return _answer(ExportedAnalysis(run, trial, decider, sharing))


def _answer(analysis: Analysis, others: Sequence[str] = (), note: str = "") -> Answer:
    sentence, table = headline(analysis), before_and_after(analysis)
    found, notes = (
        [*findings(analysis), *filter(None, [weighting_sentence(analysis.info.data.weight), *others])],
        [*clearest_disparity(analysis)],
    )
    if not analysis.shows_a_trade:  # the disparity is then the news
        found, notes = notes + found, []
    notes += [note] if note else []
    text = " ".join([sentence, *(str(row[0]) for row in table.rows), table.caption, *found, *notes])
    return Answer(sentence, table, found, notes, terms_in(text, analysis.folds[0].finished))


def _under_study(analysis: Analysis) -> Iterator[str]:
    """The space's first fair method is the one under study, so its figures are given even if another leads."""
    for method in [own for own in analysis.methods if own in analysis.ranking][:1]:
        if analysis.shows_a_trade and method.name not in {entry.name for entry, _ in analysis.leader}:
            figures = [f"{spoken(name)} {Number(analysis.value(method.knee, name))}" for name in analysis.objectives]
            reads = ", which reads the group," if method.reads_attribute else ""
            yield f"At its own knee, {method.name}{reads} has {and_list(figures)} on test rows."


def _pick(analysis: Analysis) -> str:
    (entry, trial), reason = recommended(analysis.folds[0])
    run = f" of run {entry.run.path.name}" if len(analysis.folds[0].runs) > 1 else ""
    fold = f" from fold {analysis.info.fold}" if analysis.info.space.folds else ""
    fold += f", which was tested on {analysis.info.site} and never saw it," if analysis.info.sites else ""
    return f"The model to pick{fold} is {trial.name}{run}, {reason}."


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


def _details(analysis: Analysis) -> Iterator[str]:
    methods = [f"{own.name} ({method_meaning(own.entries[0])})" for own in [*analysis.methods, *analysis.constants]]
    yield f"The methods are {and_list(methods)}. A method's front holds the trials that none of its others beats."
    yield from _evidence(analysis)
    if analysis.has_folds:
        yield (
            "Each fold chooses its leading method and its knee on its own validation rows. Gaps are taken from the "
            "summed test counts of the folds, and changes are tested by Nadeau and Bengio's corrected t-test."
        )
    changes = [analysis.changes[name].difference for name in analysis.objectives if analysis.changes]
    if any(change.error and change.freedom < TOO_FEW_DEGREES for change in changes):
        yield f"With so few {repeats(analysis)}, intervals are too wide to show any but a large change: run more."
    yield from [*matched_sentences(analysis), *departures_sentences(analysis.folds)]


def _evidence(analysis: Analysis) -> Iterator[str]:
    yield f"Disparities are judged on {analysis.disparity_rows}, each against its own noise, allowing for their number."
    contrasts, classes = analysis.disparities.contrasts, analysis.info.data.classes
    if rates := [contrast for contrast in contrasts if contrast.is_rate and contrast.error and not contrast.real]:
        widest = max(rates, key=lambda contrast: contrast.detectable)
        yield (
            f"A gap in {measure_name(widest, classes)} by {widest.attribute} of up to "
            f"{Number(min(widest.detectable, 1), digits=2)} could have gone unseen."
        )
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
