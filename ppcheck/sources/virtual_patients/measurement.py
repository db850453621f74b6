"""Measurement error around the population's predictions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ppcheck.data.censoring import endpoint_named
from ppcheck.data.study import Study
from ppcheck.data.table import Table
from ppcheck.errors import Place, Problems, refusal
from ppcheck.expressions.evaluate import evaluate
from ppcheck.expressions.parse import parse
from ppcheck.expressions.tree import Node, names_in, walk
from ppcheck.spec.virtual_patients import VirtualPatients

NONE = "none"
Shape = tuple[int, ...]
Stream = np.random.Generator


@dataclass(frozen=True)
class Law:
    outcomes: tuple[str, ...]  # the types of endpoint that it can give
    demand: str
    allows: Callable[..., Any]
    draw: Callable[..., np.ndarray]


def _in_order(*chances: np.ndarray) -> np.ndarray:
    return np.all(np.diff(np.broadcast_arrays(np.ones(1), *chances, np.zeros(1)), axis=0) <= 0, axis=0)


def _ordinal(stream: Stream, shape: Shape, *chances: np.ndarray) -> np.ndarray:
    uniform = stream.random(shape)
    return sum((uniform < chance for chance in chances), np.zeros(shape))


def _negative_binomial(stream: Stream, shape: Shape, mean: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
    size = 1 / np.where(dispersion > 0, dispersion, 1)
    return stream.poisson(mean * np.where(dispersion > 0, stream.standard_gamma(size, shape) / size, 1))


CONTINUOUS, DISCRETE = ("continuous",), ("continuous", "categorical", "count")
LARGEST_MEAN = 1e12
LAWS = {
    "normal": Law(
        CONTINUOUS,
        "an SD of 0 or more",
        lambda mean, sd: sd >= 0,
        lambda stream, shape, mean, sd: mean + sd * stream.standard_normal(shape),
    ),
    "lognormal": Law(
        CONTINUOUS,
        "a median and an SD of 0 or more",
        lambda median, sd: (median >= 0) & (sd >= 0),
        lambda stream, shape, median, sd: median * np.exp(sd * stream.standard_normal(shape)),
    ),
    "student_t": Law(
        CONTINUOUS,
        "degrees of freedom above 0 and a scale of 0 or more",
        lambda df, location, scale: (df > 0) & (scale >= 0),
        lambda stream, shape, df, location, scale: location + scale * stream.standard_t(df, shape),
    ),
    "bernoulli": Law(DISCRETE, "a probability from 0 to 1", _in_order, _ordinal),
    "ordinal": Law(DISCRETE, "probabilities from 0 to 1 that do not increase", _in_order, _ordinal),
    "poisson": Law(
        DISCRETE,
        f"a mean from 0 to {LARGEST_MEAN:g}",
        lambda mean: (mean >= 0) & (mean <= LARGEST_MEAN),
        lambda stream, shape, mean: stream.poisson(mean, shape),
    ),
    "negative_binomial": Law(
        DISCRETE,
        f"a mean from 0 to {LARGEST_MEAN:g} and a dispersion of 0 or more",
        lambda mean, dispersion: (mean >= 0) & (mean <= LARGEST_MEAN) & (dispersion >= 0),
        _negative_binomial,
    ),
}
WITHOUT_NOISE = Law(DISCRETE, "a finite value", lambda value: True, lambda stream, shape, value: value)


class ImpossibleError(Exception):
    """The error's arguments are impossible at `index` of the predictions."""

    def __init__(self, cause: str, index: tuple[int, ...]) -> None:
        super().__init__(cause)
        self.cause, self.index = cause, index


@dataclass(frozen=True)
class Measurement:
    """One endpoint's error: an expression of the prediction `dv` and the study's columns."""

    written: str
    root: Node

    @property
    def is_random(self) -> bool:
        return self.root.op in LAWS

    def apply(self, predicted: np.ndarray, rows: Table, stream: Stream) -> np.ndarray:
        """`predicted` is [..., row]."""

        def numbers(name: str) -> np.ndarray:
            return predicted if name.casefold() == "dv" else rows.numbers(name)

        law = LAWS.get(self.root.op, WITHOUT_NOISE)
        args = [evaluate(it, numbers, rows.matches) for it in (self.root.args if self.is_random else [self.root])]
        possible = law.allows(*args)
        for arg in args:
            possible = possible & np.isfinite(arg)
        if not np.all(possible):
            index = tuple(np.argwhere(~np.broadcast_to(possible, predicted.shape))[0])
            given = ", ".join(f"{np.broadcast_to(arg, predicted.shape)[index]:.6g}" for arg in args)
            raise ImpossibleError(f"error: {self.written} needs {law.demand}, and is given {given}", index)
        return np.broadcast_to(law.draw(stream, predicted.shape, *args), predicted.shape).astype(float, copy=False)


def is_none(written: object) -> bool:
    return isinstance(written, str) and written.strip().casefold() == NONE


def measurements(described: VirtualPatients, study: Study, endpoints: list[str]) -> Mapping[str, Measurement]:
    """For the endpoints that have an error."""
    problems, found = Problems(), {}
    written = _by_endpoint(described, study, endpoints)
    for endpoint in endpoints:
        with problems.gather():
            if endpoint not in written:
                fix = f"add {endpoint}: normal(dv, SD), or {endpoint}: none"
                raise refusal(described.place("error"), f"error says nothing of {endpoint}", fix)
            text, place = written[endpoint]
            if not is_none(text):
                found[endpoint] = _measurement(text, place, endpoint, study)
    problems.raise_if_any()
    return found


def _by_endpoint(described: VirtualPatients, study: Study, endpoints: list[str]) -> dict[str, tuple[str, Place]]:
    if described.error is None:
        raise refusal(
            described.place(),
            "a population's predictions have no measurement error until the spec gives one, and there is no default",
            "add error: normal(dv, SD), or error: none if they include it or it is negligible",
        )
    if isinstance(described.error, str):
        return dict.fromkeys(endpoints, (described.error, described.place("error")))
    placed = ((name, text, described.place("error", name)) for name, text in described.error.items())
    return {endpoint_named(study, name, place): (text, place) for name, text, place in placed}


def _measurement(text: str, place: Place, endpoint: str, study: Study) -> Measurement:
    root, kind = parse(text, in_model=True, is_endpoint=True), study.endpoints[endpoint].type
    if any(node.op in ("hazard", "previous") for node in walk([root])):
        fix = "export the outcomes themselves, or run the population through a model"
        raise refusal(place, "hazard() and previous() cannot stand in error", fix)
    if kind not in LAWS.get(root.op, WITHOUT_NOISE).outcomes:
        fix = f"write none or a discrete distribution for it; error may be a mapping: {{{endpoint}: none, ...}}"
        raise refusal(place, f"{endpoint} is of type {kind}, which {text} cannot give", fix)
    if "dv" not in map(str.casefold, names_in(root)):
        raise refusal(place, f"{text} does not read the population's prediction", "write it with dv: normal(dv, 0.3)")
    for name in names_in(root):
        if name.casefold() != "dv":
            study.table.require(name, place)
    return Measurement(text, root)
