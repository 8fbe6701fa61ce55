"""Which fold of a study a model is picked from, and what that means for its figures."""

from platform.fronts.privacy import described_counts
from platform.store.folder import Run
from platform.store.records import RunInfo
from trainables.base.errors import BadInput, listing, unknown


def fold_to_pick_from(study: Run, dataset: str | None, fold: int | None, trial: str | None, site: str | None) -> Run:
    """The named trial's fold; or else the given fold or site of the given data set, by default the first.

    Folds are never compared: each one's validation rows are the test rows of the others.
    """
    if trial in study.trials:
        named = study.trials[trial]
        if dataset not in (None, named.dataset) or fold not in (None, named.fold):
            raise BadInput(f"trial {trial} belongs to fold {named.fold} of {named.dataset}")
        dataset, fold = named.dataset, named.fold
    elif trial is not None and trial not in study.damaged:
        raise unknown("finished trial", trial, study.trials)
    if dataset is None and len(study.datasets) > 1:
        raise BadInput(f"{study.path} has several data sets. Name one with --dataset: {listing(study.datasets)}")
    folds = study.dataset(dataset or study.info.data_name)
    if not 0 <= (fold or 0) < len(folds):
        raise BadInput(f"--fold counts from 0, and this run's last fold is {len(folds) - 1}")
    chosen = folds[fold or 0] if site is None else _fold_of_site(folds, site)
    if fold not in (None, chosen.info.fold):
        raise BadInput(f"{site} is tested in fold {chosen.info.fold}, and not in fold {fold}")
    tested = next(counts for (_, split), counts in described_counts(chosen.info.data).items() if split == "test")
    if chosen.info.sites and tested.sum(0).min() < chosen.info.min_group:
        raise BadInput(
            f"a class has fewer than {chosen.info.min_group} rows at {chosen.info.site}, too few to test a model "
            "for use. Choose another --site, or sweep with --drop in place of --folds-by"
        )
    return chosen


def _fold_of_site(folds: list[Run], site: str) -> Run:
    by_site = {name.lower(): fold for fold in folds for name in [*fold.info.sites, fold.info.site] if name}
    if not by_site:
        raise BadInput("--site needs a run that was swept with --folds-by")
    if site.lower() not in by_site:
        raise unknown("site", site, by_site)
    return by_site[site.lower()]


def rows_sentence(info: RunInfo, refit: bool, validation_rows: int, test_rows: int) -> str:
    """Which rows the model learned from, which chose it, and which its quoted figures come from."""
    data = info.data_name
    if folds := info.space.folds:
        data += f" (fold {info.fold} of {folds}, counted from 0)"
    if info.shape.cross_fitted:
        learned = info.data.rows - test_rows
        if refit:
            sentence = f"It was fitted on all the {learned:,} rows of {data} that are not test rows."
        else:
            sentence = f"It learned from three quarters of the {learned:,} rows of {data} that are not test rows."
        sentence += (
            f" Models like it, each without a part of those rows, gave the {validation_rows:,} scores that chose it."
        )
    else:
        learned = info.data.splits["train"]
        sentence = (
            f"It learned from {learned:,} training rows of {data}, and {validation_rows:,} validation rows chose it."
        )
    sentence += f" Its test figures come from the other {test_rows:,} rows, which had no say."
    if info.sites:
        sentence += f" They are those of {info.site}, from which it learned nothing."
    if folds:
        sentence += " The study's report pools all folds, so its figures are the method's, and these are this model's."
    return sentence
