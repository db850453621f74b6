"""A tree's value on arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ppcheck.expressions.operators import OPERATORS
from ppcheck.expressions.tree import Node, walk


def evaluate(root: Node, numbers: Callable[[str], Any], matches: Callable[[str, str], Any] | None = None) -> np.ndarray:
    """Floats that broadcast like the inputs; true is 1 and false is 0.

    `numbers(name)` gives a name's values, and `matches(name, text)` says where it equals that text.
    """
    values: dict[Node, Any] = {}
    with np.errstate(all="ignore"):
        for node in walk([root], lambda node: node.op == "matches"):
            if node.op == "number":
                values[node] = node.value
            elif node.op == "matches":
                text_column = node.args[0].value
                values[node] = np.asarray(matches(text_column, node.value) if matches else 0.0, dtype=float)
            elif not node.args:
                values[node] = numbers(node.value)
            else:
                values[node] = OPERATORS[node.op].on_arrays(*(values[arg] for arg in node.args))
    return np.asarray(values[root], dtype=float)


def conjuncts(root: Node) -> list[Node]:
    """The conditions that `and` joins at the top, left to right."""
    return [node for node in walk([root], lambda node: node.op != "and") if node.op != "and"]
