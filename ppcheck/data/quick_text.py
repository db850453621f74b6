"""Quick ways through regular blocks of text. Each gives up at anything odd, which the general reader then explains."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ppcheck.data.binary_tables import arrow_cells
from ppcheck.data.cells import table_of_fields
from ppcheck.data.layout import TITLE, Layout, Wanted
from ppcheck.data.table import MISSING_NUMBERS, Table

WORTH_ARROW = 900_000  # bytes of text that take as long to read slowly as pyarrow takes to import
FORTRAN_FIELD = re.compile(rb"[ ,\t]*?[ -]\d\.(\d{1,14})E[-+]\d\d")
EXACT_POWERS = 22  # of ten, in a double; within them, one operation gives the correctly rounded number
SCALE_UP = 10.0 ** np.maximum(np.arange(-EXACT_POWERS, EXACT_POWERS + 1), 0)
SCALE_DOWN = SCALE_UP[::-1].copy()


@dataclass(frozen=True)
class QuickReader:
    layout: Layout
    file: str
    separator: str | None
    decimal_commas: bool
    wanted: Wanted

    def read(self, block: bytes, line: int) -> tuple[Table, int] | None:
        """The block's rows and its number of lines; `line` is the number of its first."""
        start, first_line = 0, line
        while line < self.layout.body_starts:
            start, line = block.find(b"\n", start) + 1, line + 1
        picked = [index for index, name in enumerate(self.layout.names) if not self.wanted or self.wanted(name)]
        if not picked or not block.endswith(b"\n"):
            return None
        if found := self._fixed_width(block, start, picked):
            fields, lines, count = found
        elif (len(block) > WORTH_ARROW or self.wanted or first_line > 1) and (
            fields := self._delimited(block[start:], picked)
        ):
            lines, count = np.arange(len(fields[0])), len(fields[0])
        else:
            return None
        names = [self.layout.names[index] for index in picked]
        return table_of_fields(names, fields, self.file, lines + line), line - first_line + count

    def _fixed_width(
        self, block: bytes, start: int, picked: list[int]
    ) -> tuple[list[np.ndarray], np.ndarray, int] | None:
        """NONMEM's own format, in which every digit has its place in the line."""
        pages, lines, count, shape = [], [], 0, b""
        for begin, end, skipped in self._pages(block, start):
            count += skipped
            if begin < end:
                shape = shape or block[begin : block.find(b"\n", begin) + 1]
                if (end - begin) % len(shape):
                    return None
                pages.append(np.frombuffer(block, np.uint8, end - begin, begin).reshape(-1, len(shape)))
                lines.append(np.arange(count, count := count + len(pages[-1])))
        places = list(FORTRAN_FIELD.finditer(shape))
        if len(places) != len(self.layout.names) or FORTRAN_FIELD.sub(b"", shape).strip():
            return None
        if not all((page[:, -1] == ord("\n")).all() for page in pages):
            return None
        fields = []
        for place in (places[index] for index in picked):
            characters = np.concatenate([page[:, place.start() : place.end()].T for page in pages], axis=1)
            if (values := _fortran_numbers(np.ascontiguousarray(characters), len(place[1]))) is None:
                return None
            fields.append(values)
        return fields, np.concatenate(lines), count

    def _pages(self, block: bytes, start: int) -> Iterator[tuple[int, int, int]]:
        """The stretches between repeated titles and headers, each with the number of such lines before it."""
        header = "".join(self.layout.header).encode()
        while start < len(block):
            skipped = 0
            while (end := block.find(b"\n", start) + 1) and (
                block.startswith(TITLE.encode(), start) or block[start:end].translate(None, b" ,\t\n") == header
            ):
                start, skipped = end, skipped + 1
            end = block.find(TITLE[0].encode(), start + 1)
            end = len(block) if end < 0 else end
            yield start, end, skipped
            if end < len(block) and not block.startswith(TITLE.encode(), end):
                yield end, end + 1, 0  # not a whole line, so the caller gives up
                return
            start = end

    def _delimited(self, body: bytes, picked: list[int]) -> list[np.ndarray]:
        marks = [b"#", b"@", b";", *([b"C", b"c"] if self.layout.names[0].upper() == "C" else [])]
        if any(mark in body and (body.startswith(mark) or b"\n" + mark in body) for mark in marks):
            return []
        fields = self._by_arrow(body, picked) if self.separator else self._by_numpy(body, picked)
        is_whole = fields and len(fields[0]) == body.count(b"\n")
        is_empty = np.all([np.isnan(it) if it.dtype.kind == "f" else it == "" for it in fields], axis=0)
        return fields if is_whole and not is_empty.any() else []

    def _by_numpy(self, body: bytes, picked: list[int]) -> list[np.ndarray]:
        if not all(self.layout.plain_numbers):
            return []
        try:
            values = np.loadtxt(io.BytesIO(body), comments=None, ndmin=2)
        except ValueError:
            return []
        return [values[:, index].copy() for index in picked] if values.shape[1] == len(self.layout.names) else []

    def _by_arrow(self, body: bytes, picked: list[int]) -> list[np.ndarray]:
        import pyarrow as pa
        from pyarrow import csv

        text = pa.dictionary(pa.int32(), pa.string())
        types = {str(index): pa.float64() if self.layout.plain_numbers[index] else text for index in picked}
        names = [str(index) for index in range(len(self.layout.names))]
        try:
            columns = csv.read_csv(
                pa.BufferReader(body),
                csv.ReadOptions(column_names=names, use_threads=False, block_size=len(body) + 1),
                csv.ParseOptions(delimiter=self.separator),
                csv.ConvertOptions(
                    column_types=types,
                    include_columns=list(types),
                    null_values=[*MISSING_NUMBERS, "NA", "NaN"],
                    decimal_point="," if self.decimal_commas else ".",
                ),
            ).columns
        except pa.ArrowInvalid:
            return []
        fields = [arrow_cells(column.combine_chunks()) for column in columns]
        headings = [self.layout.names[index] for index in picked]
        repeats_header = all(it.dtype.kind == "U" and name in it for name, it in zip(headings, fields, strict=True))
        return [] if repeats_header else fields


def _fortran_numbers(characters: np.ndarray, decimals: int) -> np.ndarray | None:
    """From [character, row] of numbers such as ` -1.2345E+01`."""
    margin = characters[: -decimals - 7]
    sign, units, point = characters[-decimals - 7 : -decimals - 4]
    letter, exponent_sign = characters[-4:-2]
    digits = np.vstack([units, characters[-decimals - 4 : -4], characters[-2:]]) - np.uint8(ord("0"))
    negative, small = sign == ord("-"), exponent_sign == ord("-")
    sound = (point == ord(".")) & (letter == ord("E")) & (negative | (sign == ord(" ")))
    if digits.max() > 9 or not (sound & (small | (exponent_sign == ord("+")))).all() or (margin != margin[:, :1]).any():
        return None
    mantissa = digits[0].astype(np.int32 if decimals < 9 else np.int64)
    for digit in digits[1:-2]:
        mantissa *= 10
        mantissa += digit
    mantissa *= 1 - 2 * negative.view(np.int8)
    power = (digits[-2] * 10 + digits[-1]).view(np.int8) * (1 - 2 * small.view(np.int8)) - np.int8(decimals)
    index = np.clip(power, -EXACT_POWERS, EXACT_POWERS).astype(np.intp) + EXACT_POWERS
    values = mantissa * SCALE_UP.take(index) / SCALE_DOWN.take(index)
    for row in np.flatnonzero(np.abs(power) > EXACT_POWERS):
        values[row] = float(characters[-decimals - 7 :, row].tobytes())
    return values
