"""What the form of the differential equations allows: which states are linear, and where time flips a switch."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from ppcheck.errors import Place, refusal
from ppcheck.expressions.differentiate import gradients
from ppcheck.expressions.operators import COMPARISONS
from ppcheck.expressions.tree import ZERO, Node, call, dependents, fold, rebuild, select, walk
from ppcheck.model.inline import CLOCK

CONSTANT, AFFINE, OTHER = 0, 1, 2


def degrees(roots: Iterable[Node], degree_of_leaf: Callable[[Node], int]) -> list[int]:
    def degree(node: Node, inner: list[int]) -> int:
        if not node.args:
            return degree_of_leaf(node)
        if node.op == "multiply":
            return min(sum(inner), OTHER)
        passes = node.op in ("add", "subtract", "negate")
        passes |= node.op == "divide" and inner[1] == CONSTANT
        passes |= node.op == "select" and inner[0] == CONSTANT
        return max(inner) if passes or not any(inner) else OTHER

    return fold(roots, degree)


def states_in(*roots: Node) -> set[Node]:
    return {node for node in walk(roots) if node.op == "state"}


def linear_states(derivatives: Mapping[Node, Node]) -> list[Node]:
    """The largest set of states that obey x' = Ax + b among themselves, with A and b constant between events."""
    found = degrees(derivatives.values(), lambda leaf: OTHER if leaf is CLOCK else int(leaf.op == "state"))
    inputs = {x: states_in(derivatives[x]) for x, degree in zip(derivatives, found, strict=True) if degree != OTHER}
    while driven := [x for x, reads in inputs.items() if not reads <= inputs.keys()]:
        for x in driven:
            del inputs[x]
    return list(inputs)


@dataclass(frozen=True)
class Switch:
    """A comparison or floor() of time. The solver stops where it changes, and holds it constant in between."""

    leaf: Node
    value: Node
    position: Node  # a comparison changes where this is zero, a floor where it is whole
    speed: Node  # the slope of position in time


def hold_switches(roots: list[Node], place: Place) -> tuple[list[Node], list[Switch]]:
    """The expressions with each switch replaced by its leaf, and the switches, inner ones first."""
    of_states = dependents(roots, lambda node: node.op == "state")
    switches: dict[Node, Switch] = {}

    def in_time(node: Node) -> int:
        return degrees([node], lambda leaf: int(leaf is CLOCK))[0]

    def held(value: Node, position: Node) -> Node:
        if value not in switches:
            speed = gradients([position], [CLOCK])[0].get(CLOCK, ZERO)
            switches[value] = Switch(Node("switch", value=len(switches)), value, position, speed)
        return switches[value].leaf

    def visit(node: Node, args: list[Node]) -> Node:
        rebuilt = rebuild(node, args)
        if node in of_states or node.op not in (*COMPARISONS, "floor", "abs", "min", "max"):
            return rebuilt
        position = args[0] - args[1] if len(args) == 2 else args[0]
        degree, is_corner = in_time(position), node.op in ("abs", "min", "max")
        if degree == CONSTANT or (is_corner and degree == OTHER):
            return rebuilt
        if degree == OTHER:
            raise refusal(
                place,
                "a derivative or hazard switches on a nonlinear function of time, so the switch cannot be located",
                "compare time itself, as in abs(time - 5) < 1 or mod(time, 24) < 12",
            )
        if not is_corner:
            return held(rebuilt, position)
        first, second = (args[0], -args[0]) if node.op == "abs" else args
        above = held(call("greater", position, 0), position)
        return select(above, second, first) if node.op == "min" else select(above, first, second)

    return fold(roots, visit), list(switches.values())
