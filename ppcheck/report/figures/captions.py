"""Captions that let a figure stand alone."""

from collections.abc import Iterator

import numpy as np

from ppcheck.report import wording
from ppcheck.report.figures import labels
from ppcheck.report.figures.marks import MOST_POINTS, Subject
from ppcheck.report.figures.residuals import MOST_INDIVIDUALS, profiles
from ppcheck.report.run import Run
from ppcheck.report.text import counted, percent, sentence


def caption(run: Run, subject: Subject, view: str) -> str:
    result = subject.result
    sentences = [
        wording.EXPLORATORY * result.exploratory,
        *_reading(run, subject, view),
        wording.variation(run.source),
        wording.BASELINE_MODES.get(result.baseline_mode or "", ""),
        *_selection(subject, view),
        *(_unshown(subject) if not view else ()),
        wording.frozen(run.frozen_on) if run.frozen_on and not result.exploratory else "",
    ]
    return " ".join(filter(None, sentences))


def _reading(run: Run, subject: Subject, view: str) -> Iterator[str]:
    result = subject.result
    replicates = counted(run.results.replicates, "replicate")
    interval = f"{percent(result.check.interval)} pointwise predictive interval"
    observed = bool(wording.compared([result]))
    if view == "residuals":
        yield (
            f"pd is the share of {replicates} below an observation; NPDE is its normal score after decorrelation "
            "within the subject. Under a correct model pd is uniform and NPDE standard normal, with no trend. "
            "The prediction is the mean of the replicates."
        )
        return
    if not observed:
        yield wording.PREDICTION_ALONE
    if view == "individuals":
        yield (
            f"Shaded: {interval} of each observation, for any subject with this design and these covariates; "
            f"it is not an individual fit. The run has {replicates}."
        )
        return
    what = {"ecdf": "the distribution function", "histogram": "each bar"}.get(view, "each summary")
    yield f"Shaded: {interval} of {what}, from {replicates} of the study."
    if view in ("ecdf", "histogram"):
        return
    yield "Thin line: the median of the replicates' own summaries, not a summary of all replicates pooled."
    if view == "ks":
        yield (
            "A supplement: the distance from the distribution of all replicates says neither where nor which way "
            "they differ, and only a large one suggests misfit."
        )
    if observed:
        yield f"A correct model leaves about {percent(1 - result.check.interval)} of summaries outside."
    if (
        run.results.envelope_alpha is not None
        and observed
        and (subject.show_envelope or any(it.outside_envelope for it in result.cells))
    ):
        yield f"It leaves the simultaneous envelope anywhere in at most {percent(run.results.envelope_alpha)} of studies."


def _selection(subject: Subject, view: str) -> Iterator[str]:
    check = subject.result.check
    if check.where:
        yield sentence(f"Rows where {check.where}")
    if view == "individuals" and (residuals := subject.result.residuals):
        if (count := len(profiles(residuals))) > MOST_INDIVIDUALS:
            yield f"The first {MOST_INDIVIDUALS} of {count:,} subjects are shown."
    if view in ("residuals", "individuals"):
        if (residuals := subject.result.residuals) and len(residuals.dv) > MOST_POINTS and view == "residuals":
            yield f"The points are thinned to about {MOST_POINTS:,}."
        if residuals and subject.is_log and (count := int(np.sum(residuals.dv <= 0))):
            yield f"A log axis cannot show {counted(count, 'observation')} at or below zero."
        return
    if check.correction:
        floor = check.correction.prediction.floor
        yield "Values are prediction-corrected to the median population prediction of their stratum and bin" + (
            f", with a floor of {floor:g}." if floor else "."
        )
    if check.occurrence:
        yield f"Time to event number {check.occurrence}."
    if any(it.missing == "nonresponder" for it in check.summaries or ()):
        yield "Subjects without a value count as non-responders."
    if check.bins and view not in ("ecdf", "histogram"):
        yield from _bins(subject, check.bins.by)


def _bins(subject: Subject, by: str) -> Iterator[str]:
    result = subject.result
    if subject.is_single_visit:
        yield f"{labels.x_label(by)}: {', '.join(list(dict.fromkeys(cell.bin for cell in result.cells))[:5])}."
    elif by.casefold() != (result.x_name or "").casefold():
        yield f"Bins are by {by}, and placed at their median {result.x_name}."
    elif any(cell.bin_low < cell.bin_high for cell in result.cells):
        yield "Ticks along the top are bin edges."


def _unshown(subject: Subject) -> Iterator[str]:
    points = subject.result.points
    if points is not None and subject.has_points:
        if subject.is_log and (count := int(np.sum(points.y <= 0))):
            yield f"The log axis cannot show {counted(count, 'observation')} at or below zero."
        if len(points.y) > MOST_POINTS:
            yield f"Points are thinned to about {MOST_POINTS:,} a panel; the summaries use them all."
    cells = [cell for it in subject.groups for name in subject.locations for cell in subject.cells(it, name)]
    if subject.is_log and any(cell.lower <= 0 or cell.observed <= 0 for cell in cells):
        yield "Bands and summaries that reach zero are clipped at the axis."
