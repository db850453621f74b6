"""A pcVPC from 5 million rows of NONMEM output: 1,000 subjects at 10 times, B 500. All data are made up.

`scale` multiplies the replicates, which must not change the memory taken.
"""

from pathlib import Path

import numpy as np

TIMES = np.array([0.5, 1, 2, 4, 6, 8, 12, 16, 24, 36])
SUBJECTS = 1000
HEADING = "TABLE NO.  1\n ID          TIME        DOSE        DV          PRED\n"
SPEC = """\
title: Imported NONMEM tables (made-up data)
data: {path: imported.obs}
simulation: {table: imported.sim}
checks:
  corrected:
    strata: [dose]
    bins: {by: time, edges: [0, 0.75, 1.5, 3, 5, 7, 10, 14, 20, 30, 45]}
    correction: prediction
"""


def write(folder: Path, seed: int, scale: float) -> Path:
    rng = np.random.default_rng(seed)
    subject = np.arange(1, SUBJECTS + 1).repeat(len(TIMES))
    time, dose = np.tile(TIMES, SUBJECTS) * rng.uniform(0.9, 1.1, len(subject)), 50 * 2 ** (subject % 3)
    pred = dose / 45 * (np.exp(-0.13 * time) - np.exp(-1.1 * time))
    rows = zip(subject, time, dose, pred, strict=True)
    page = HEADING + "".join("{:12.4E}{:12.4E}{:12.4E}%12.4E{:12.4E}\n".format(*row) for row in rows)
    for name, count in (("imported.obs", 1), ("imported.sim", round(500 * scale))):
        with (folder / name).open("w") as file:
            for _ in range(count):
                spread = rng.normal(0, 0.3, SUBJECTS)[subject - 1] + rng.normal(0, 0.15, len(subject))
                file.write(page % tuple((pred * np.exp(spread)).tolist()))
    spec = folder / "imported_table.yaml"
    spec.write_text(SPEC)
    return spec
