"""Time after dose."""

import numpy as np

from ppcheck.data.roles import DOSE, RESET, RESET_AND_DOSE
from ppcheck.data.study import Study
from ppcheck.data.table import Table, run_starts

SAME_TIME = 1e-9  # in dosing intervals


def time_after_dose(study: Study) -> np.ndarray:
    """For each record. ADDL doses count and lag does not; a record at the time of a dose listed later is a trough.

    Before the first dose it is negative: the time to that dose. It is NaN for a subject who has no dose.
    """
    return since_last_dose(study.table, study.subject, study.time, study.evid)


def since_last_dose(table: Table, subject: np.ndarray, time: np.ndarray, evid: np.ndarray) -> np.ndarray:
    starts = run_starts(subject) | np.isin(evid, (RESET, RESET_AND_DOSE)) | (np.diff(time, prepend=time[:1]) < 0)
    period = np.cumsum(starts) - 1
    doses = np.flatnonzero(np.isin(evid, (DOSE, RESET_AND_DOSE)))
    interval, extra = (np.nan_to_num(table.numbers(it)) if table.find(it) else 0 * time for it in ("ii", "addl"))
    latest = np.full(len(time), np.nan)
    with_dose, first = np.unique(period[doses], return_index=True)
    first_dose = np.full(len(time), np.nan)
    first_dose[with_dose] = time[doses[first]]
    # Each record looks back along its period's doses for as long as an earlier one may still be repeating.
    repeats_until = np.where(interval > 0, time + interval * extra, time)
    reach = _running_maximum(repeats_until[doses], period[doses])
    records = np.arange(len(time))
    position = np.searchsorted(doses, records, side="right") - 1
    while len(doses) and len(records):
        dose = doses[position]
        open_ = (position >= 0) & (period[dose] == period[records]) & ~(reach[position] <= latest[records])
        records, position, dose = records[open_], position[open_], dose[open_]
        elapsed = (time[records] - time[dose]) / np.where(interval[dose] > 0, interval[dose], np.inf)
        given = np.clip(np.ceil(elapsed - SAME_TIME) - 1, 0, extra[dose])
        latest[records] = np.fmax(latest[records], time[dose] + given * interval[dose])
        position = position - 1
    return np.round(time - np.where(np.isnan(latest), first_dose[period], latest), 10)


def _running_maximum(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Within each run of an increasing `group`."""
    distinct, rank = np.unique(values, return_inverse=True)
    offset = group * len(distinct)
    return distinct[np.maximum.accumulate(rank + offset) - offset]
