"""What must hold for a run to exit 0."""

from pydantic import Field

from ppcheck.spec.section import Names, Probability, Section


class Simultaneous(Section):
    alpha: Probability = 0.05
    checks: Names | None = Field(None, description="Default: every check that is not exploratory.")


class Tolerance(Section):
    check: str
    summary: str
    stratum: str | None = None
    within: float | str | None = Field(None, description="A number, or a percentage of the simulated median.")
    max_width: float | str | None = Field(None, description="A number, or a percentage of the simulated median.")


class Criteria(Section):
    simultaneous: Simultaneous | None = None
    tolerance: tuple[Tolerance, ...] = ()
