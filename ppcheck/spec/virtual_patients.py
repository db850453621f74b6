"""A virtual population."""

from typing import Annotated, Literal

from pydantic import Field

from ppcheck.spec.check import Stratifiers
from ppcheck.spec.data import TableFiles
from ppcheck.spec.section import AnyCase, EndpointExpression


class VirtualPatients(TableFiles):
    weight: str | None = Field(None, description="The column of prevalence weights.")
    match: Stratifiers = Field((), description="A subject is drawn from the patients who share these values.")
    ensemble: str | None = Field(None, description="Each replicate draws from one value of this column.")
    times: Annotated[Literal["exact", "interpolate"], AnyCase] = "exact"
    error: EndpointExpression | None = Field(None, description="Measurement error such as normal(dv, 0.3), or none.")
