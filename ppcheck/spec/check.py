"""A check: which observations, in which strata and bins, summarised how."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from ppcheck import limits
from ppcheck.spec.section import AnyCase, Edges, Expression, Increasing, Probability, Section, Text, one_or_more


class Stratifier(Section):
    by: str
    levels: tuple[Text, ...] | None = None
    cuts: Increasing | None = None
    quantiles: int | tuple[Probability, ...] | None = Field(None, description="Probabilities, or a number of groups.")
    labels: tuple[Text, ...] | None = None

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        self.require_one("levels", "cuts", "quantiles", or_none=True)
        return self


def _short_for(key: str, section: type[Section]) -> BeforeValidator:
    def expand(value: Any) -> Any:
        return {key: value} if isinstance(value, str) else value

    return BeforeValidator(expand, json_schema_input_type=str | section)


Stratifiers = Annotated[tuple[Annotated[Stratifier, _short_for("by", Stratifier)], ...], one_or_more(str | Stratifier)]


class Bins(Section):
    by: str = "time"
    edges: Edges | None = None
    at: Increasing | Literal["all"] | None = None
    count: Annotated[int, Field(ge=1)] | Literal["auto"] | None = None
    per_stratum: bool = False

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        self.require_one("edges", "at", "count")
        return self


class Summary(Section):
    name: Text
    rate: Expression | None = None
    missing: Annotated[Literal["exclude", "nonresponder"], AnyCase] = "exclude"


class Contrast(Section):
    stratum: str
    of: Text
    versus: Text


class PredictionCorrection(Section):
    floor: float = 0.0


class Correction(Section):
    prediction: PredictionCorrection


def _named_correction(value: Any) -> Any:
    return {value.lower(): {}} if isinstance(value, str) else value


class Plot(Section):
    y: Annotated[Literal["linear", "log"], AnyCase] = "linear"
    points: bool = True
    x: str | None = Field(None, description="What to place the bins by.")


View = Annotated[Literal["bands", "ecdf", "histogram", "residuals", "individuals"], AnyCase]


class Check(Section):
    endpoint: Text | None = None
    where: Expression | None = None
    response: Expression = "dv"
    per_subject: Annotated[Literal["min", "max", "mean", "first", "last", "auc", "none"], AnyCase] | None = None
    strata: Stratifiers = ()
    bins: Bins | None = None
    summaries: (
        Annotated[tuple[Annotated[Summary, _short_for("name", Summary)], ...], one_or_more(str | Summary)] | None
    ) = None
    contrasts: tuple[Contrast, ...] = ()
    interval: Probability = 0.9
    correction: (
        Annotated[
            Correction, BeforeValidator(_named_correction, json_schema_input_type=Literal["prediction"] | Correction)
        ]
        | None
    ) = None
    occurrence: int | None = Field(None, ge=1, le=limits.OCCURRENCES, description="Which event. Default: the first.")
    views: Annotated[tuple[View, ...], one_or_more(View)] = ("bands",)
    plot: Plot = Plot()
    min_subjects: int = Field(10, ge=0)
    exploratory: bool = False
