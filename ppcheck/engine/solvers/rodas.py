"""RODAS, the L-stable Rosenbrock 4(3) pair of Hairer and Wanner (1996), Solving Ordinary Differential Equations II."""

from ppcheck.engine.lanes.values import Value, dot, is_finite, where
from ppcheck.engine.solvers.sparse_lu import SparseLU
from ppcheck.engine.solvers.system import System
from ppcheck.expressions.differentiate import gradients
from ppcheck.expressions.tree import ZERO
from ppcheck.model.inline import CLOCK

GAMMA = 0.25
NODES = [0, 0.386, 0.21, 0.63, 1, 1]
DRIFTS = [0.25, -0.1043, 0.1035, -0.0362, 0, 0]
FIFTH_STAGE = [1.221224509226641, 6.019134481288629, 12.53708332932087, -0.6878860361058950]
WEIGHTS: list[list[float]] = [
    [],
    [1.544],
    [0.9466785280815826, 0.2557011698983284],
    [3.314825187068521, 2.896124015972201, 0.9986419139977817],
    FIFTH_STAGE,
    [*FIFTH_STAGE, 1],
]
COUPLINGS: list[list[float]] = [
    [],
    [-5.6688],
    [-2.430093356833875, -0.2063599157091915],
    [-0.1073529058151375, -9.594562251023355, -20.47028614809616],
    [7.496443313967647, -10.24680431464352, -33.99990352819905, 11.70890893206160],
    [8.083246795921522, -7.981132988064893, -31.52159432874371, 16.31930543123136, -6.058818238834054],
]


class Rodas:
    error_order = 4

    def __init__(self, system: System) -> None:
        self.system, frame = system, system.frame
        index_of = {x: index for index, x in enumerate(system.stepped)}
        rows = gradients(system.equations, [*system.states, CLOCK])
        jacobian = {(i, index_of[x]): it for i, row in enumerate(rows) for x, it in row.items() if x in index_of}
        self.jacobian = dict(zip(jacobian, frame.prepare(jacobian.values()), strict=True))
        # The linear states are known functions of time, so they count in the slope along time.
        drivers = [CLOCK, *system.states[system.size :]]
        self.drivers = [
            dict(zip(drivers, frame.prepare(row.get(x, ZERO) for x in drivers), strict=True)) for row in rows
        ]
        self.drifting = any(it is not ZERO for row in self.drivers for it in row.values())
        self.lu = SparseLU(frame.code, system.size, list(jacobian), system.is_small)
        self.increments = [frame.code.array(system.size) for _ in NODES]
        self.drift = frame.code.array(system.size)
        self._linearise = frame.code.routine(self._write_jacobian, inline=system.is_small)

    def begin(self) -> None:
        """Nothing is carried from step to step."""

    def accept(self, lanes: Value) -> None:
        """Nothing is carried from step to step."""

    def _write_jacobian(self) -> None:
        system, linear = self.system, self.system.linear
        terms = [(i, x, it) for i, row in enumerate(self.drivers) for x, it in row.items() if it is not ZERO]
        values = system.frame.values([*self.jacobian.values(), *(it for _, _, it in terms)], system.at_stage())
        values = [where(is_finite(value), value, 0) for value in values]  # such as the slope of sqrt at 0
        self.lu.clear()
        for pair, value in zip(self.jacobian, values, strict=False):
            self.lu.entries[self.lu.position[pair]] = -value
        speeds: dict[object, Value | float] = {CLOCK: 1.0}
        if linear:
            amounts = [linear.amounts[i] for i in range(linear.size)]
            speeds |= dict(zip(linear.states, linear.slope(amounts, linear.forced), strict=True))
        for i in system.indices():
            self.drift[i] = 0
        for (i, x, _), value in zip(terms, values[len(self.jacobian) :], strict=True):
            self.drift[i] = self.drift[i] + value * speeds[x]

    def attempt(self, step: Value) -> None:
        system, vector, per_step = self.system, self.lu.vector, 1 / step
        system.evaluate_at_start(vector)
        self._linearise()
        self.lu.factor(shift=per_step * (1 / GAMMA))
        for count, node in enumerate(NODES):
            earlier = self.increments[:count]
            if count:
                for i in system.indices():
                    system.stage[i] = dot(WEIGHTS[count], [it[i] for it in earlier], system.amounts[i])
                if node < NODES[count - 1]:
                    system.rewind()
                if node != NODES[count - 1]:
                    system.move(step * node)
                system.evaluate(vector)
            for i in system.indices():
                total = vector[i] + per_step * dot(COUPLINGS[count], [it[i] for it in earlier]) if count else vector[i]
                vector[i] = total + self.drift[i] * (step * DRIFTS[count]) if self.drifting and DRIFTS[count] else total
            self.lu.solve()
            for i in system.indices():
                self.increments[count][i] = vector[i]
        for i in system.indices():
            system.trial[i], system.error[i] = system.stage[i] + vector[i], vector[i]
