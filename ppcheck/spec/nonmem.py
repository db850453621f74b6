"""A finished NONMEM run."""

from pydantic import Field

from ppcheck.spec.section import Section


class NonmemRun(Section):
    control: str = Field(description="The control stream.")
    estimates: str | None = Field(None, description="The .ext file or listing, if not beside the control stream.")
    data: str | None = Field(None, description="The data set, if not where $DATA says.")
