"""The design of a trial that is known only by the sizes of its groups."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ppcheck import limits
from ppcheck.data.table import Table
from ppcheck.errors import refusal
from ppcheck.spec.cohorts import Cohort
from ppcheck.spec.data import Data
from ppcheck.spec.root import Spec

Record = dict[str, Any]


def cohort_endpoints(spec: Spec) -> list[str]:
    """What the cohorts are observed for: the endpoints that the spec names, or else those of its model."""
    names = [*spec.endpoints, *(check.endpoint for check in spec.checks.values() if check.endpoint)]
    if not names and spec.simulation.model:
        names = list(spec.simulation.model.endpoints)
    return list({name.casefold(): name for name in names}.values())


def cohort_table(data: Data, endpoints: Sequence[str] = ()) -> Table:
    """A record for each subject, visit and endpoint, and one for each dose. There is no dv column."""
    cohorts = data.cohorts or ()
    schedules = [_schedule(cohort, data.times, endpoints) for cohort in cohorts]
    if sum(cohort.n * len(it) for cohort, it in zip(cohorts, schedules, strict=True)) > limits.RECORDS:
        cause = f"the cohorts have over {limits.RECORDS:,} records"
        raise refusal(data.place("cohorts"), cause, "check each n, or list fewer times")
    lengths, sizes = np.array([len(it) for it in schedules]), [cohort.n for cohort in cohorts]
    starts = lengths.cumsum() - lengths
    # Each cohort's schedule is written once, and then repeated for its subjects.
    picked = np.concatenate(
        [np.tile(at + np.arange(length), n) for at, length, n in zip(starts, lengths, sizes, strict=True)]
    )
    places = [data.place("cohorts", index) for index in range(len(cohorts))]
    lines = np.repeat([place.line or 0 for place in places], lengths)
    records = [record for schedule in schedules for record in schedule]
    once = Table(_columns(records), (places[0].file,), np.zeros(len(records), int), lines)
    return once.take(picked).with_column("id", np.repeat(np.arange(1.0, sum(sizes) + 1), np.repeat(lengths, sizes)))


def _schedule(cohort: Cohort, times: Sequence[float] | None, endpoints: Sequence[str]) -> list[Record]:
    """One subject's records. A visit at the time of a dose comes before it."""
    visits = [{"time": time, "evid": 0, "dvid": name} for time in times or (None,) for name in endpoints or (None,)]
    doses = [{"evid": 1, **dose.model_dump()} for dose in cohort.doses]
    records: list[Record] = [{**record, **(cohort.model_extra or {})} for record in visits + doses]
    return sorted(records, key=lambda record: record["time"] or 0)


def _columns(records: list[Record]) -> dict[str, np.ndarray]:
    spellings: dict[str, str] = {}
    cells: dict[str, list[str]] = {}
    for row, record in enumerate(records):
        for name, value in record.items():
            if value is not None:
                own = spellings.setdefault(name.casefold(), name)
                if own not in cells:
                    cells[own] = [""] * len(records)
                cells[own][row] = str(value).lower() if isinstance(value, bool) else str(value).removesuffix(".0")
    return {name: np.array(column) for name, column in cells.items()}
