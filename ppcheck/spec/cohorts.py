"""A trial known only by the sizes of its groups."""

from typing import Any

from pydantic import ConfigDict, Field

from ppcheck.spec.section import Section


class Cohort(Section):
    """A group of alike subjects. Any other key is a covariate."""

    model_config = ConfigDict(extra="allow")

    n: int = Field(ge=1)
    doses: tuple[dict[str, Any], ...] = ()
