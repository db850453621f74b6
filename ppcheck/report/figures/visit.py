"""A check with one bin: boxes beside the observations, and a forest plot for rates and contrasts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import isnan

import numpy as np

from ppcheck.checks.results import Cell, Stratum
from ppcheck.report import wording
from ppcheck.report.figures import labels, styles
from ppcheck.report.figures.chart import Area, Axis, Line, Mark, Panel, Rule, Section, pieces
from ppcheck.report.figures.marks import Subject, column, flags, is_empty, jitter, titles
from ppcheck.report.figures.styles import Look
from ppcheck.report.text import number

MOST_BOX_PANELS = 8  # more strata are easier to compare down a forest plot
MOST_FOREST_ROWS = 50
HALF_BOX = 0.3


def visit_sections(subject: Subject) -> list[Section]:
    names = [name for name, kind in subject.result.summaries.items() if kind != "ks"]
    boxed = subject.locations if subject.has_points and len(subject.groups) <= MOST_BOX_PANELS else []
    return [
        *([_boxes(subject, boxed)] if boxed else []),
        *forest(subject, subject.groups, [name for name in names if name not in boxed]),
        *forest(subject, subject.contrasts, names),
    ]


def _boxes(subject: Subject, names: Sequence[str]) -> Section:
    x, y = Axis(categories=("data", *names)), subject.value_axis()
    looks = subject.looks(names, named=False)
    panels = []
    for stratum in subject.groups:
        marks: list[Mark] = [replace(it, x=jitter(len(it.y), 2 * HALF_BOX)) for it in subject.points(stratum)]
        cells = []
        for place, name in enumerate(names, 1):
            cells += subject.cells(stratum, name)
            marks += _box(subject, subject.cells(stratum, name), place, looks[name])
        note = "No data" * all(map(is_empty, cells))
        panels.append(Panel(x, y, [*marks, *subject.limits()], **titles(stratum), note=note))
    return Section(panels)


def _box(subject: Subject, cells: Sequence[Cell], place: int, look: Look) -> Iterator[Mark]:
    x = np.full(len(cells), float(place))
    across = pieces(x - HALF_BOX, x + HALF_BOX)
    lower, median, upper, observed = (column(cells, name) for name in ("lower", "median", "upper", "observed"))
    yield Area(across, pieces(lower, lower), pieces(upper, upper), look.band)
    yield Line(across, pieces(median, median), look.simulated)
    if subject.show_envelope:
        yield Line(pieces(x, x), _envelope(cells), look.envelope)
    yield Line(x, observed, look.dot)
    yield from flags(cells, x, observed)


def _envelope(cells: Sequence[Cell]) -> np.ndarray:
    return pieces(column(cells, "simultaneous_lower"), column(cells, "simultaneous_upper"))


def forest(subject: Subject, strata: Sequence[Stratum], names: Sequence[str]) -> Iterator[Section]:
    """A panel a summary, a row a stratum."""
    names = [name for name in names if any(subject.cells(stratum, name) for stratum in strata)]
    if not names:
        return
    is_contrast = strata[0].kind == "contrast"
    axes = {name: _axis(subject, name, is_contrast) for name in names}
    for start in range(0, len(strata), MOST_FOREST_ROWS):
        shown = strata[start : start + MOST_FOREST_ROWS]
        y = Axis(categories=tuple(map(_row_name, shown)))
        panels = [_forest_panel(subject, shown, name, axes[name], y) for name in names]
        # Two abreast need more than a page's width, which is worth it only if one column would be very long.
        long = len(names) * (len(shown) + 4) > 60
        yield Section(panels, "Contrasts" * is_contrast, columns=2 if long else 1)


def _axis(subject: Subject, summary: str, is_contrast: bool) -> Axis:
    label = labels.summary_label(subject.result, summary)
    if is_contrast:
        return Axis(f"Difference: {label}")
    if summary in subject.locations:
        return subject.value_axis()
    is_share = subject.result.summaries[summary] not in ("statistic", "ks")
    return Axis(label, includes=(0.0, 1.0) if is_share else (0.0,))


def _row_name(stratum: Stratum) -> str:
    sizes = filter(None, (f"n\xa0=\xa0{stratum.n_subjects:,}", wording.simulated_size(stratum)))
    return f"{labels.stratum_title(stratum)} ({'; '.join(sizes)})"


def _forest_panel(subject: Subject, strata: Sequence[Stratum], summary: str, x: Axis, y: Axis) -> Panel:
    by_row = [subject.cells(stratum, summary) for stratum in strata]
    cells = [cell for found in by_row for cell in found]
    rows = np.array([row for row, found in enumerate(by_row) for _ in found], float)
    top, bottom, look = rows - HALF_BOX, rows + HALF_BOX, subject.plain_look()
    lower, median, upper, observed = (column(cells, name) for name in ("lower", "median", "upper", "observed"))
    marks: list[Mark] = [
        Area(pieces(lower, upper), pieces(top, top), pieces(bottom, bottom), look.band),
        Line(pieces(median, median), pieces(top, bottom), look.simulated),
        Line(observed, rows, look.dot),
        *flags(cells, observed, rows, sideways=True),
    ]
    if subject.show_envelope:
        marks.append(Line(_envelope(cells), pieces(rows, rows), look.envelope))
    if strata[0].kind == "contrast":
        marks.append(Rule("x", 0, styles.REFERENCE))
    heading = "Simulated (interval)" if np.isnan(observed).all() else "Observed; simulated (interval)"
    side = [heading, *(_figures(found[0]) if found else "" for found in by_row)]
    return Panel(x, y, marks, labels.summary_title(subject.result, summary), side=side)


def _figures(cell: Cell) -> str:
    if is_empty(cell):
        return "no data"
    simulated = "" if isnan(cell.median) else f"{number(cell.median)} ({number(cell.lower)} to {number(cell.upper)})"
    return "; ".join(filter(None, (number(cell.observed), simulated))).replace("-", "\N{MINUS SIGN}")
