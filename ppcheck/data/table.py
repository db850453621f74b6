"""A table whose cells stay as written until something asks for numbers, and whose rows know their line."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ppcheck.errors import Place, refusal, suggest
from ppcheck.expressions.evaluate import evaluate
from ppcheck.expressions.tree import Node, names_in

MISSING_NUMBERS = ("", ".", "na", "nan", "n/a", "#n/a", "null")


def number_text(value: float) -> str:
    """A number as people write it: whole ones have no decimals."""
    return "" if np.isnan(value) else repr(float(value) + 0.0).removesuffix(".0")


def level_key(text: str) -> str:
    """What two spellings of one level share: `Male` is `male`, and `1.0` is `1`."""
    try:
        return number_text(float(text)) or text.casefold()
    except ValueError:
        return text.strip().casefold()


@dataclass(frozen=True)
class Table:
    columns: Mapping[str, np.ndarray]  # text, or floats with NaN for missing
    files: tuple[str, ...]
    file_of_row: np.ndarray
    lines: np.ndarray
    _numbers: dict[str, np.ndarray] = field(default_factory=dict, init=False, repr=False, compare=False)

    @classmethod
    def of(cls, columns: Mapping[str, Sequence[object] | np.ndarray], place: Place) -> Table:
        """A table made in memory, all of whose rows come from one place."""
        arrays = {name: np.asarray(values) for name, values in columns.items()}
        arrays = {name: it.astype(float) if it.dtype.kind in "biuf" else it.astype(str) for name, it in arrays.items()}
        count = len(next(iter(arrays.values())))
        return cls(arrays, (place.file,), np.zeros(count, int), np.full(count, place.line or 0))

    def __len__(self) -> int:
        return len(self.lines)

    def place(self, row: int) -> Place:
        return Place(self.files[self.file_of_row[row]], int(self.lines[row]) or None)

    def find(self, name: str) -> str | None:
        """The table's own spelling of a column, in any letter case."""
        if name in self.columns:
            return name
        return next((own for own in self.columns if own.casefold() == name.casefold()), None)

    def require(self, name: str, named_at: Place) -> str:
        if own := self.find(name):
            return own
        raise refusal(named_at, f"{self.files[0]} has no column '{name}'", suggest(name, self.columns))

    def _cells(self, name: str) -> np.ndarray:
        return self.columns[self.require(name, Place(self.files[0]))]

    def text(self, name: str) -> np.ndarray:
        """Cells as text; empty where missing."""
        cells = self._cells(name)
        if cells.dtype.kind != "f":
            return np.where(cells == ".", "", cells)
        distinct, index = np.unique(cells, return_inverse=True)
        return np.array([number_text(value) for value in distinct], dtype=str)[index]

    def _convert(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """Cells as numbers, and which of them are other text."""
        cells = self._cells(name)
        if cells.dtype.kind == "f":
            return cells, np.zeros(len(cells), bool)
        distinct, index = np.unique(cells, return_inverse=True)
        values, is_text = np.full(len(distinct), np.nan), np.zeros(len(distinct), bool)
        for position, cell in enumerate(distinct.tolist()):
            try:
                values[position] = float(cell)
            except ValueError:
                is_text[position] = cell.casefold() not in MISSING_NUMBERS
        return values[index], is_text[index]

    def is_numeric(self, name: str) -> bool:
        return name in self._numbers or not self._convert(name)[1].any()

    def numbers(self, name: str) -> np.ndarray:
        """Cells as floats; NaN where missing. Other text is refused."""
        if name not in self._numbers:
            values, is_text = self._convert(name)
            if is_text.any():
                row = int(is_text.argmax())
                cause = f"column {self.find(name)} holds '{self._cells(name)[row]}' where a number is needed"
                raise refusal(self.place(row), cause, "correct it, write . if missing, or drop the row with data.where")
            self._numbers[name] = values
        return self._numbers[name]

    def matches(self, name: str, text: str) -> np.ndarray:
        distinct, index = np.unique(self.text(name), return_inverse=True)
        return np.array([level_key(cell) == level_key(text) for cell in distinct.tolist()], dtype=bool)[index]

    def evaluate(self, expression: Node, written_at: Place) -> np.ndarray:
        """An expression of the columns, for each row."""
        for name in names_in(expression):
            self.require(name, written_at)
        return np.broadcast_to(evaluate(expression, self.numbers, self.matches), len(self))

    def take(self, rows: np.ndarray) -> Table:
        """The rows picked by a mask or by indices."""
        columns = {name: cells[rows] for name, cells in self.columns.items()}
        return Table(columns, self.files, self.file_of_row[rows], self.lines[rows])

    def with_column(self, name: str, cells: np.ndarray) -> Table:
        return replace(self, columns={**self.columns, self.find(name) or name: cells})
