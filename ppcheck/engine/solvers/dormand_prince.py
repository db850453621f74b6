"""The explicit 5(4) pair of Dormand and Prince (1980), A family of embedded Runge-Kutta formulae."""

from ppcheck.engine.lanes.values import Value, dot, where
from ppcheck.engine.solvers.system import System

NODES = [1 / 5, 3 / 10, 4 / 5, 8 / 9, 1, 1]
WEIGHTS = [
    [1 / 5],
    [3 / 40, 9 / 40],
    [44 / 45, -56 / 15, 32 / 9],
    [19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729],
    [9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656],
    [35 / 384, 0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84],
]
ERROR = [71 / 57600, 0, -71 / 16695, 71 / 1920, -17253 / 339200, 22 / 525, -1 / 40]


class DormandPrince:
    error_order = 5

    def __init__(self, system: System) -> None:
        self.system = system
        self.slopes = [system.frame.code.array(system.size) for _ in ERROR]
        # The last two stages fall at one time, so their differences show how stiff the system is.
        self.stage_gap, self.slope_gap = (system.frame.code.array(system.size) for _ in range(2))

    def begin(self) -> None:
        self.system.evaluate_at_start(self.slopes[0])

    def attempt(self, step: Value) -> None:
        system = self.system
        system.rewind()
        for count, weights in enumerate(WEIGHTS, 1):
            last = count == len(WEIGHTS)
            for i in system.indices():
                stage = system.amounts[i] + step * dot(weights, [slope[i] for slope in self.slopes[:count]])
                if last:
                    system.trial[i], self.stage_gap[i] = stage, stage - system.stage[i]
                system.stage[i] = stage
            if not last:
                system.move(step * NODES[count - 1])
            system.evaluate(self.slopes[count])
        for i in system.indices():
            system.error[i] = step * dot(ERROR, [slope[i] for slope in self.slopes])
            self.slope_gap[i] = self.slopes[-1][i] - self.slopes[-2][i]

    def accept(self, lanes: Value) -> None:
        for i in self.system.indices():
            self.slopes[0][i] = where(lanes, self.slopes[-1][i], self.slopes[0][i])
