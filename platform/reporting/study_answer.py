"""The sentences that a study's report opens with."""

from platform.fronts.study import DatasetAnalysis, StudyAnalysis
from platform.reporting.answer import evidence
from platform.reporting.departures import departures_sentences
from platform.reporting.headline import and_list, headline


def study_answer(study: StudyAnalysis) -> list[str]:
    """First each data set's headline, which the terminal shows too; then how the folds were pooled."""
    opening = [headline(dataset.finding) for dataset in study.datasets] + _unfinished(study)
    sentences = [" ".join(opening)]
    if any(len(dataset.folds) > 1 for dataset in study.datasets):
        sentences.append(
            "Each fold chooses its knee on its own validation rows. Gaps are taken from the summed test counts of the "
            "folds. An improvement is claimed only if it passes Nadeau and Bengio's corrected t-test across the folds; "
            "a loss is named also if only a bootstrap of the people shows it."
        )
    for dataset in study.datasets:
        first, *rest = evidence(dataset.finding)
        sentences += [f"On {dataset.name}: {first}", *rest]
    return [*sentences, *departures_sentences(study.folds)]


def _unfinished(study: StudyAnalysis) -> list[str]:
    planned: dict[str, int] = {}
    for fold in study.folds:
        planned[fold.info.data_name] = planned.get(fold.info.data_name, 0) + 1
    found: dict[str, DatasetAnalysis] = {dataset.name: dataset for dataset in study.datasets}
    gaps = []
    for name, count in planned.items():
        if name not in found:
            gaps.append(f"{name} has no results")
            continue
        if len(found[name].folds) < count:
            gaps.append(f"{name} has {len(found[name].folds)} of its {count} folds")
        if found[name].unfinished:
            gaps.append(f"on {name} some folds lack {and_list(found[name].unfinished)}")
    return [f"The study is incomplete: {and_list(gaps)}."] if gaps else []
