"""The expression tree. Equal trees are one object, so comparing and sharing them costs nothing."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from threading import Lock
from typing import Any, TypeVar
from weakref import WeakValueDictionary

T = TypeVar("T")


class Node:
    """An operator with its arguments, or a leaf.

    Leaves are `number`, `name` (not yet resolved) and `column` (of the study data). `matches` compares its one
    argument, a name or column, with the text in `value`.
    """

    __slots__ = ("__weakref__", "args", "depth", "op", "value")
    op: str
    args: tuple[Node, ...]
    value: Any
    depth: int

    def __new__(cls, op: str, args: tuple[Node, ...] = (), value: Any = None) -> Node:
        with _lock:
            node = _interned.get((op, args, value))
            if node is None:
                node = _interned[op, args, value] = super().__new__(cls)
                node.op, node.args, node.value = op, args, value
                node.depth = 1 + max((arg.depth for arg in args), default=0)
        return node

    def __reduce__(self) -> tuple[Any, ...]:
        return Node, (self.op, self.args, self.value)

    def __repr__(self) -> str:
        return f"{self.op}({self.value!r})" if not self.args else f"{self.op}(...)"

    # Arithmetic drops zeros and ones, which keeps derivatives sparse.
    def __add__(self, other: Node | float) -> Node:
        other = as_node(other)
        return other if self is ZERO else self if other is ZERO else call("add", self, other)

    def __sub__(self, other: Node | float) -> Node:
        other = as_node(other)
        return self if other is ZERO else -other if self is ZERO else call("subtract", self, other)

    def __mul__(self, other: Node | float) -> Node:
        other = as_node(other)
        if ZERO in (self, other):
            return ZERO
        return other if self is ONE else self if other is ONE else call("multiply", self, other)

    def __truediv__(self, other: Node | float) -> Node:
        other = as_node(other)
        return self if self is ZERO or other is ONE else call("divide", self, other)

    def __pow__(self, other: Node | float) -> Node:
        other = as_node(other)
        return self if other is ONE else call("power", self, other)

    def __neg__(self) -> Node:
        return number(-self.value) if self.op == "number" else call("negate", self)


_interned: WeakValueDictionary[tuple[Any, ...], Node] = WeakValueDictionary()
_lock = Lock()


def number(value: float) -> Node:
    return Node("number", value=float(value) + 0.0)


def name(text: str) -> Node:
    return Node("name", value=text)


def column(text: str) -> Node:
    return Node("column", value=text)


def as_node(value: Node | float) -> Node:
    return value if isinstance(value, Node) else number(value)


def call(op: str, *args: Node | float) -> Node:
    return Node(op, tuple(map(as_node, args)))


def select(condition: Node, then: Node | float, otherwise: Node | float) -> Node:
    then, otherwise = as_node(then), as_node(otherwise)
    if condition.op == "number":
        return otherwise if condition is ZERO else then
    return then if then is otherwise else call("select", condition, then, otherwise)


ZERO, ONE = number(0), number(1)


def walk(roots: Iterable[Node], stop: Callable[[Node], bool] = lambda _: False) -> Iterator[Node]:
    """Each node once, arguments first. Nodes where `stop` holds are given but not entered."""
    seen: set[Node] = set()
    stack = [(root, False) for root in reversed(list(roots))]
    while stack:
        node, entered = stack.pop()
        if entered:
            yield node
        elif node not in seen:
            seen.add(node)
            stack.append((node, True))
            if not stop(node):
                stack.extend((arg, False) for arg in reversed(node.args))


def fold(roots: Iterable[Node], visit: Callable[[Node, list[T]], T], known: dict[Node, T] | None = None) -> list[T]:
    """The value of each root, from `visit(node, values of its arguments)`. `known` is used and filled."""
    roots, values = list(roots), {} if known is None else known
    for node in walk(roots, values.__contains__):
        if node not in values:
            values[node] = visit(node, [values[arg] for arg in node.args])
    return [values[root] for root in roots]


def rebuild(node: Node, args: list[Node]) -> Node:
    return select(*args) if node.op == "select" else Node(node.op, tuple(args), node.value)


def substitute(roots: Iterable[Node], replacements: Mapping[Node, Node]) -> list[Node]:
    return fold(roots, rebuild, dict(replacements))


def simplify(roots: Iterable[Node]) -> list[Node]:
    """Without the terms that a zero removes."""
    arithmetic: dict[str, Callable[..., Node]] = {
        "add": Node.__add__,
        "subtract": Node.__sub__,
        "multiply": Node.__mul__,
        "divide": Node.__truediv__,
        "negate": Node.__neg__,
    }
    return fold(roots, lambda node, args: arithmetic[node.op](*args) if node.op in arithmetic else rebuild(node, args))


def dependents(roots: Iterable[Node], is_source: Callable[[Node], bool]) -> set[Node]:
    """The nodes under `roots` that are a source or are computed from one."""
    found: set[Node] = set()
    for node in walk(roots):
        if is_source(node) or not found.isdisjoint(node.args):
            found.add(node)
    return found


def names_in(*roots: Node) -> list[str]:
    """The names and columns that are read, in order of first use."""
    return list(dict.fromkeys(node.value for node in walk(roots) if node.op in ("name", "column")))
