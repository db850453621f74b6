"""Parameter uncertainty: one set of parameter values for each replicate."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ppcheck.data.read import read_table
from ppcheck.data.table import Table
from ppcheck.errors import Place, Problems, refusal, suggest
from ppcheck.model.covariance import block_matrix, blocks, cholesky, estimates
from ppcheck.model.model import Model
from ppcheck.spec.simulation import Uncertainty

PRINTED_PRECISION = 1e-4  # matrices are often saved with five or six digits
MOST_ATTEMPTS = 1000


@dataclass(frozen=True)
class Estimates:
    names: tuple[str, ...]  # of the model's parameters
    values: np.ndarray  # their covariance matrix, or [draw, name]
    is_covariance: bool
    file: Path


def read_estimates(written: Uncertainty, model: Model) -> Estimates:
    key = "covariance" if written.covariance else "draws"
    path = written.locate(getattr(written, key), key)
    table = read_table(path, written.place(key))
    spellings = _spellings(model)
    meanings = {header: spellings.get(_plain(header)) for header in table.columns}
    problems = Problems()
    # A table of draws may hold other things, such as an objective function; a near miss is more likely a slip.
    for header in list(table.columns)[1 if key == "covariance" else 0 :]:
        fix = suggest(header, model.parameters)
        if meanings[header] is None and (key == "covariance" or _plain(header).startswith(("var(", "sd(", "corr("))):
            problems.add(Place(str(path), 1), f"'{header}' is not a parameter of the model", fix)
    headers = [header for header, meaning in meanings.items() if meaning]
    names = tuple(meaning for meaning in meanings.values() if meaning)
    if not names or len(set(names)) < len(names):
        cause = "two columns name the same parameter" if names else "no column names a parameter of the model"
        problems.add(Place(str(path), 1), cause, "head the columns " + ", ".join(list(model.parameters)[:20]))
    problems.raise_if_any()
    values = np.column_stack([table.numbers(header) for header in headers])
    if not np.isfinite(values).all():
        row, position = np.argwhere(~np.isfinite(values))[0]
        raise refusal(table.place(row), f"{headers[position]} has no value", "fill it in, or remove the row")
    if key == "covariance":
        values = _square(table, values, names, spellings, has_labels=meanings[next(iter(table.columns))] is None)
    return Estimates(names, values, key == "covariance", path)


def _plain(header: str) -> str:
    return re.sub(r"\s", "", header).casefold()


def _spellings(model: Model) -> dict[str, str]:
    """An effect's own name stands for its variance or SD, whichever the model states."""
    spellings = {}
    for key in model.parameters:
        if spread := re.fullmatch(r"(?:var|sd)\((.*)\)", key):
            spellings[_plain(spread[1])] = key
        if pair := re.fullmatch(r"corr\((.*),(.*)\)", key):
            spellings[_plain(f"corr({pair[2]},{pair[1]})")] = key
    return spellings | {_plain(key): key for key in model.parameters}


def _square(
    table: Table, values: np.ndarray, names: tuple[str, ...], spellings: dict[str, str], has_labels: bool
) -> np.ndarray:
    labels = table.text(next(iter(table.columns))).tolist() if has_labels else names
    rows = [spellings.get(_plain(label), "") for label in labels]
    if sorted(rows) != sorted(names) or len(values) != len(names):
        fix = "give one row for each column, with its name in the first cell"
        raise refusal(table.place(0), f"the rows of the matrix are not its columns, {', '.join(names)}", fix)
    return values[[rows.index(key) for key in names]]


def _check_covariance(given: Estimates) -> None:
    matrix, names, place = given.values, given.names, Place(str(given.file))
    for key, variance in zip(names, np.diag(matrix), strict=True):
        if variance < 0:
            raise refusal(place, f"the variance of {key} is negative ({variance:g})", "correct the entry")
    scale = np.sqrt(np.outer(np.diag(matrix), np.diag(matrix)))
    for wrong, cause in [
        (np.abs(matrix - matrix.T) > PRINTED_PRECISION * scale, "differs from its mirror image"),
        (np.abs(matrix) > (1 + PRINTED_PRECISION) * scale, "implies a correlation beyond 1"),
    ]:
        if wrong.any():
            i, j = np.argwhere(wrong)[0]
            raise refusal(place, f"the entry for {names[i]} and {names[j]} {cause}", "give the whole covariance matrix")
    _, possible = cholesky(matrix, PRINTED_PRECISION)
    if not possible.all():
        cause = f"not a covariance matrix: it stops being positive semi-definite at {names[possible.argmin()]}"
        raise refusal(place, cause, "save it with more digits, or use draws from a bootstrap")


class ParameterSampler:
    """Draws spreads on the log scale and correlations on Fisher's z, so that few draws are impossible."""

    def __init__(self, model: Model, given: Estimates) -> None:
        self.model, self.given = model, given
        if given.is_covariance:
            _check_covariance(given)
            self.centre = np.array([model.parameters[key].value for key in given.names])
            # The delta method: the slopes of the transform carry the covariance over to the unbounded scale.
            nudge = 1e-6 * np.where(self.centre == 0, 1e-3, np.abs(self.centre))
            above, below = (self._transform(self.centre + sign * np.diag(nudge), False) for sign in (1, -1))
            with np.errstate(invalid="ignore"):
                slopes = np.nan_to_num((above - below) / (2 * nudge[:, None]), posinf=0, neginf=0)
            self.factor = slopes.T @ cholesky(given.values)[0]
        elif not self._possible(given.values).any():
            fix = "give variances and SDs as the model states them, not their logarithms"
            raise refusal(Place(str(given.file)), "no row is a possible set of parameter values", fix)

    def _transform(self, values: np.ndarray, back: bool) -> np.ndarray:
        result, names = values.copy(), self.given.names
        kinds = np.array([self.model.parameters[key].kind for key in names])
        spreads, correlations = np.isin(kinds, ["variance", "sd"]), kinds == "correlation"
        with np.errstate(all="ignore"):
            result[:, spreads] = (np.exp if back else np.log)(values[:, spreads])
            result[:, correlations] = (np.tanh if back else np.arctanh)(values[:, correlations])
            natural = self._named(result if back else values)
            for index in np.flatnonzero(kinds == "covariance"):
                first, second = self.model.parameters[names[index]].between or ("", "")
                scale, value = np.sqrt(natural[first] * natural[second]), values[:, index]
                result[:, index] = np.tanh(value) * scale if back else np.arctanh(np.nan_to_num(value / scale))
        return result

    def _named(self, values: np.ndarray) -> dict[str, np.ndarray]:
        fixed = {key: np.full(len(values), value) for key, value in estimates(self.model).items()}
        return fixed | dict(zip(self.given.names, values.T, strict=True))

    def _possible(self, values: np.ndarray) -> np.ndarray:
        named, possible = self._named(values), np.isfinite(values).all(1)
        for key in self.given.names:
            possible &= (named[key] >= self.model.parameters[key].lower) & (
                named[key] <= self.model.parameters[key].upper
            )
        for block in blocks(self.model):
            possible &= cholesky(block_matrix(self.model, block, named))[1].all(-1)
        return possible

    def _propose(self, random: np.random.Generator, count: int) -> np.ndarray:
        if not self.given.is_covariance:
            return self.given.values[random.integers(len(self.given.values), size=count)]
        shifts = random.standard_normal((count, len(self.centre))) @ self.factor.T
        return self._transform(self._transform(self.centre[None], False) + shifts, True)

    def draw(self, random: np.random.Generator, count: int) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Every parameter's value in `count` replicates, and how often each replicate was redrawn."""
        values, redraws = self._propose(random, count), np.zeros(count, int)
        for _ in range(MOST_ATTEMPTS):
            wrong = ~self._possible(values)
            if not wrong.any():
                return self._named(values), redraws
            values[wrong] = self._propose(random, int(wrong.sum()))
            redraws += wrong
        cause = "nearly every draw of the parameters is impossible"
        raise refusal(Place(str(self.given.file)), cause, "check that the file belongs to this model")
