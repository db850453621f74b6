"""Solves (shift I + M) x = v for a matrix whose pattern is known beforehand.

The order of elimination is chosen once, to keep the factors sparse, and is the same in every lane. A poor pivot shows
as a large error estimate, and the shorter step that follows makes the diagonal dominant.
"""

from ppcheck.engine.lanes.code import Code
from ppcheck.engine.lanes.values import Value

Pair = tuple[int, int]


def _eliminate(size: int, pattern: list[Pair]) -> list[tuple[int, list[int], list[int]]]:
    """Each pivot with the rows below it and the columns to its right, by Markowitz's rule."""
    rows: dict[int, set[int]] = {k: set() for k in range(size)}
    columns: dict[int, set[int]] = {k: set() for k in range(size)}
    for i, j in pattern:
        if i != j:
            columns[i].add(j)
            rows[j].add(i)
    order = []
    while rows:
        pivot = min(rows, key=lambda k: len(rows[k]) * len(columns[k]))
        below, right = rows.pop(pivot), columns.pop(pivot)
        for i in below:
            columns[i] = (columns[i] | right) - {i, pivot}
        for j in right:
            rows[j] = (rows[j] | below) - {j, pivot}
        order.append((pivot, sorted(below), sorted(right)))
    return order


class SparseLU:
    def __init__(self, code: Code, size: int, pattern: list[Pair], inline: bool) -> None:
        self.code, self.size = code, size
        self.order = _eliminate(size, pattern)
        pairs = [(k, k) for k in range(size)]
        for k, below, right in self.order:
            pairs += [*((i, k) for i in below), *((k, j) for j in right)]
        self.position = {pair: index for index, pair in enumerate(pairs)}
        self.entries, self.vector = code.array(len(pairs)), code.array(size)
        self.solve = code.routine(self._solve, inline)

    def clear(self) -> None:
        for (index,) in self.code.rows([(index,) for index in self.position.values()]):
            self.entries[index] = 0

    def factor(self, shift: Value) -> None:
        """Leaves the reciprocals of the pivots on the diagonal, and the multipliers below it."""
        code, entries, at = self.code, self.entries, self.position
        for k in code.range(0, self.size):
            entries[k] = entries[k] + shift
        invert, scale, update = 0, 1, 2
        work = []
        for k, below, right in self.order:
            work.append((invert, k, 0, 0))
            for i in below:
                work.append((scale, at[i, k], k, 0))
                work += [(update, at[i, j], at[i, k], at[k, j]) for j in right]
        for kind, target, first, second in code.rows(work):
            for _ in code.case(kind, invert):
                entries[target] = 1 / entries[target]
            for _ in code.case(kind, scale):
                entries[target] = entries[target] * entries[first]
            for _ in code.case(kind, update):
                entries[target] = entries[target] - entries[first] * entries[second]
        # With its rows scaled too, the upper factor has a unit diagonal and both sweeps of a solve are alike.
        for target, pivot in code.rows([(at[k, j], k) for k, _, right in self.order for j in right]):
            entries[target] = entries[target] * entries[pivot]

    def _solve(self) -> None:
        at, vector = self.position, self.vector
        self._sweep([(i, at[i, k], k) for k, below, _ in self.order for i in below])
        for k in self.code.range(0, self.size):
            vector[k] = vector[k] * self.entries[k]
        self._sweep([(k, at[k, j], j) for k, _, right in reversed(self.order) for j in right])

    def _sweep(self, work: list[tuple[int, int, int]]) -> None:
        for target, entry, source in self.code.rows(work):
            self.vector[target] = self.vector[target] - self.entries[entry] * self.vector[source]
