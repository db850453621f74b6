"""Summaries over bins: a panel a stratum, and a row for each scale."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np

from ppcheck.checks.results import Cell, Curve, Stratum
from ppcheck.report import wording
from ppcheck.report.figures import labels, styles
from ppcheck.report.figures.chart import Area, Axis, Line, Mark, Panel, Rule, Section, floats, pieces
from ppcheck.report.figures.marks import Subject, column, envelope_ends, flags, is_empty, stepped
from ppcheck.report.figures.styles import Look

LONE_WIDTH = 0.04  # of the x axis: the least that a lone bin takes
SHORT_ROW = 80.0
MOST_MARKERS = 40  # on a line
MOST_VISIT_TICKS = 8


def course_sections(subject: Subject) -> list[Section]:
    course = Course(subject)
    contrasts = course.contrast_rows([name for name, kind in subject.result.summaries.items() if kind != "ks"])
    return [*course.value_rows(), *course.survival_rows(), *course.other_rows(), *contrasts]


def ks_sections(subject: Subject) -> list[Section]:
    course, names = Course(subject), subject.of_kind("ks")
    return [*map(course.row, names), *course.contrast_rows(names)]


@dataclass(frozen=True)
class Course:
    subject: Subject

    @cached_property
    def x(self) -> Axis:
        result = self.subject.result
        label = self.subject.x_label(result.x_name or "")
        times = {cell.x for cell in result.cells if cell.bin_low == cell.bin_high == cell.x}
        includes = (0.0,) if self.subject.of_kind("survival") else ()
        ticks = sorted({*times, *includes}) if times and self.has_edges else []
        # Visits make the best ticks, unless they crowd together as the early samples of a profile do.
        spread_out = 1 < len(ticks) <= MOST_VISIT_TICKS and min(np.diff(ticks)) >= np.ptp(ticks) / (
            1.5 * MOST_VISIT_TICKS
        )
        return Axis(label, includes=includes, ticks=tuple(ticks) if spread_out else ())

    @cached_property
    def has_edges(self) -> bool:
        """False where the bins are placed by another variable than the one that defines them."""
        result = self.subject.result
        return result.check.bins is None or result.check.bins.by.casefold() == (result.x_name or "").casefold()

    @cached_property
    def span(self) -> float:
        x = column(self.subject.result.cells, "x")
        x = x[np.isfinite(x)]
        return float(np.ptp(x) or abs(x[0]) or 1) if len(x) else 1.0

    @cached_property
    def strips(self) -> dict[str, Axis]:
        """Fractions that explain the first row, and stand beneath it."""
        subject = self.subject
        names = subject.of_kind("censored", "retention") if subject.locations else []
        return {name: self._axis(name) for name in names}

    def value_rows(self) -> Iterator[Section]:
        """Percentiles share a row. A mean would hide a median, so each further centre has a row of its own."""
        subject = self.subject
        if not subject.locations:
            return
        centres = [name for name in subject.locations if labels.percentile_of(name) in (50, None)]
        further = sorted(centres, key=lambda name: labels.percentile_of(name) is None)[1:]
        rows = [[name for name in subject.locations if name not in further], *([name] for name in further)]
        alone = len(subject.result.summaries) == len(rows[0]) + len(self.strips) + len(subject.of_kind("ks"))
        alone = alone and not subject.contrasts
        for names in rows:
            y = subject.value_axis()
            looks = subject.looks(names, named=alone)
            panels = [self._value_panel(stratum, looks, y, names is rows[0]) for stratum in subject.groups]
            yield Section(panels, "" if alone else labels.row_heading(subject.result, names))

    def _value_panel(self, stratum: Stratum, looks: dict[str, Look], y: Axis, is_first: bool) -> Panel:
        subject = self.subject
        panel, points = self.panel(stratum, looks, y), subject.points(stratum) if is_first else []
        strips = [self.panel(stratum, self._plain(name), axis) for name, axis in self.strips.items() if is_first]
        strips = [replace(strip, marks=[_unlabelled(it) for it in strip.marks], edges=(), note="") for strip in strips]
        return replace(panel, marks=[*points, *panel.marks, *subject.limits()], strips=strips)

    def survival_rows(self) -> Iterator[Section]:
        subject = self.subject
        for name in subject.of_kind("survival"):
            y = Axis(labels.summary_label(subject.result, name), includes=(0.0, 1.0))
            panels = []
            for stratum in subject.groups:
                at_risk = [(it.x, str(it.at_risk)) for it in subject.cells(stratum, name) if it.at_risk is not None]
                if at_risk and at_risk[0][0] > 0:
                    at_risk.insert(0, (0.0, str(stratum.n_subjects)))
                panels.append(Panel(self.x, y, self._marks(stratum, name), **subject.titles(stratum), at_risk=at_risk))
            yield Section(panels)

    @cached_property
    def _survival_curves(self) -> dict[str, Curve]:
        return {curve.stratum: curve for curve in self.subject.result.curves if curve.view == "survival"}

    def _marks(self, stratum: Stratum, summary: str) -> list[Mark]:
        """Of a summary that has a panel to itself."""
        cells, look = self.subject.cells(stratum, summary), self.subject.plain_look()
        if self.subject.result.summaries[summary] != "survival" or stratum.label not in self._survival_curves:
            return list(self.series(cells, look))
        x, observed = column(cells, "x"), column(cells, "observed")
        named = replace(look, observed=replace(look.observed, label="Observed Kaplan-Meier"))
        marks = [
            *stepped(self._survival_curves[stratum.label], named),
            Line(x, observed, replace(look.dot, label="", size=3)),
        ]
        if self.subject.show_envelope:
            marks.append(Line(pieces(x, x), envelope_ends(cells), look.envelope))
        return [*marks, *flags(cells, x, observed)]

    def other_rows(self) -> Iterator[Section]:
        subject = self.subject
        drawn = {*subject.locations, *self.strips, *subject.of_kind("survival", "ks")}
        levels = subject.of_kind("proportion")
        if levels and len(subject.groups) == 1:
            y, pooled = self._axis(levels[0]), subject.groups[0]
            panels = [self.panel(pooled, self._plain(name), y) for name in levels]
            named = zip(panels, levels, strict=True)
            yield Section([replace(it, title=labels.summary_title(subject.result, name)) for it, name in named])
            drawn.update(levels)
        yield from (self.row(name) for name in subject.result.summaries if name not in drawn)

    def row(self, summary: str) -> Section:
        subject, y = self.subject, self._axis(summary)
        panels = [self.panel(stratum, self._plain(summary), y) for stratum in subject.groups]
        short = len(subject.result.summaries) > 3 and subject.result.summaries[summary] != "ks"
        return Section(panels, labels.row_heading(subject.result, [summary]), SHORT_ROW * short)

    def contrast_rows(self, names: Sequence[str]) -> Iterator[Section]:
        """Differences all lie about zero, so each summary has its own panel."""
        subject, result = self.subject, self.subject.result
        shared = {label: Axis(label) for label in (labels.difference_label(result, name) for name in names)}
        names = [name for name in names if any(subject.cells(it, name) for it in subject.contrasts)]

        def panel(stratum: Stratum, name: str, **titles: Any) -> Panel:
            marks = [Rule("y", 0, styles.REFERENCE), *self._marks(stratum, name)]
            y, edges = shared[labels.difference_label(result, name)], self._edges(subject.cells(stratum, name))
            return Panel(self.x, y, marks, **titles, edges=edges)

        if len(names) == 1:
            panels = [panel(stratum, names[0], **subject.titles(stratum)) for stratum in subject.contrasts]
            yield Section(panels, f"Contrast: {labels.summary_title(result, names[0])}")
        elif names:
            for stratum in subject.contrasts:
                panels = [panel(stratum, name, title=labels.summary_title(result, name)) for name in names]
                yield Section(panels, f"Contrast: {stratum.label} ({wording.size(stratum)})")

    def _plain(self, summary: str) -> dict[str, Look]:
        return {summary: self.subject.plain_look()}

    def _axis(self, summary: str) -> Axis:
        result = self.subject.result
        includes = (1.0,) if result.summaries[summary] == "retention" else (0.0,)
        is_share = summary != "sd" and result.summaries[summary] != "ks"
        flat = is_share and all(cell.upper == cell.lower for cell in result.cells if cell.summary == summary)
        return Axis(labels.summary_label(result, summary), includes=(0.0, 1.0) if flat else includes)

    def panel(self, stratum: Stratum, looks: dict[str, Look], y: Axis) -> Panel:
        series = [(self.subject.cells(stratum, name), look) for name, look in looks.items()]
        marks = [mark for cells, look in series for mark in self.series(cells, look)]
        empty = all(is_empty(cell) for cells, _ in series for cell in cells)
        return Panel(
            self.x, y, marks, **self.subject.titles(stratum), edges=self._edges(series[0][0]), note="No data" * empty
        )

    def _edges(self, cells: Sequence[Cell]) -> list[float]:
        edges = {edge for it in cells if it.bin_low < it.bin_high for edge in (it.bin_low, it.bin_high)}
        return sorted(filter(np.isfinite, edges)) if self.has_edges else []

    def series(self, cells: Sequence[Cell], look: Look) -> Iterator[Mark]:
        if not self.has_edges:
            cells = sorted((cell for cell in cells if np.isfinite(cell.x)), key=lambda cell: cell.x)
        x, order = self._band_outline(cells)

        def along(name: str) -> np.ndarray:
            return np.append(column(cells, name), np.nan)[order]

        yield Area(x, along("lower"), along("upper"), look.band)
        yield Line(np.where(_is_overhang(order), np.nan, x), along("median"), look.simulated)
        if self.subject.show_envelope:
            yield from (Line(x, along(f"simultaneous_{side}"), look.envelope) for side in ("lower", "upper"))
        places, observed = floats([self._place(cell) for cell in cells]), column(cells, "observed")
        yield Line(places, observed, look.observed if len(cells) <= MOST_MARKERS else replace(look.observed, size=1.5))
        yield from flags(cells, places, observed)

    def _band_outline(self, cells: Sequence[Cell]) -> tuple[np.ndarray, np.ndarray]:
        """Where a band has corners, and whose values it takes there; -1 is a gap.

        It runs through each bin's x, and on to the outer edges of the bins at its ends and beside a gap.
        """
        x: list[float] = []
        order: list[int] = []
        for is_gap, found in groupby(range(len(cells)), lambda index: np.isnan(cells[index].median)):
            if is_gap:
                continue
            stretch = list(found)
            places = [self._place(cells[index]) for index in stretch]
            low, high = (
                self._reach(cells[stretch[0]].bin_low, places[0]),
                self._reach(cells[stretch[-1]].bin_high, places[-1]),
            )
            if len(stretch) == 1 and high - low < LONE_WIDTH * self.span:
                low, high = places[0] - LONE_WIDTH * self.span / 2, places[0] + LONE_WIDTH * self.span / 2
            x += [low, *places, high, np.nan]
            order += [stretch[0], *stretch, stretch[-1], -1]
        return floats(x), np.array(order, int)

    def _place(self, cell: Cell) -> float:
        """A bin that only replicates reach has no median x, so its middle serves."""
        return cell.x if np.isfinite(cell.x) or not self.has_edges else (cell.bin_low + cell.bin_high) / 2

    def _reach(self, edge: float, place: float) -> float:
        """An open-ended bin reaches as far as the observations do."""
        if not self.has_edges or np.isnan(edge):
            return place
        if np.isfinite(edge):
            return edge
        return min(place, self._data_range[0]) if edge < 0 else max(place, self._data_range[1])

    @cached_property
    def _data_range(self) -> tuple[float, float]:
        points = self.subject.result.points
        x = points.x[np.isfinite(points.x)] if points else floats([])
        return x.min(initial=np.inf), x.max(initial=-np.inf)


def _is_overhang(order: np.ndarray) -> np.ndarray:
    """The corners at a band's outer edges, where a line would suggest a plateau. A lone bin keeps them."""
    gap = order < 0
    lone = np.bincount(order[~gap], minlength=1)[order] == 3
    return (np.roll(gap, 1) | np.roll(gap, -1)) & ~lone


def _unlabelled(mark: Mark) -> Mark:
    """A strip's line and band need no legend entries beside those of the panel above."""
    return replace(mark, style=replace(mark.style, label="")) if mark.style.layer in (0, 3) else mark
