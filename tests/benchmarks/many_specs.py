"""100 small specs on one made-up study: a candidate clearance each, as in a model comparison."""

from pathlib import Path

import numpy as np

TIMES = np.array([0.5, 1, 2, 4, 8, 12, 24])
BASE = """\
title: Candidate model, on made-up data
data: {path: study.csv}
simulation:
  replicates: 1000
  model:
    parameters: {tvcl: 2, v: 20}
    random:
      eta: {sd: 0.3}
    states:
      central: {d/dt: -tvcl * exp(eta) * central / v}
    endpoints:
      dv: lognormal(central / v, 0.15)
"""
SPEC = """\
extends: base.yaml
simulation:
  seed: {seed}
  model:
    parameters: {{tvcl: {clearance:.4f}}}
checks:
  by_sex:
    strata: [sex]
    bins: {{at: all}}
"""


def write(folder: Path, seed: int, scale: float) -> Path:
    """Returns the folder, which holds the specs beside their shared base."""
    random = np.random.default_rng(seed)
    folder.mkdir(parents=True, exist_ok=True)
    lines = ["id,time,amt,dv,sex"]
    for subject in range(1, 41):
        sex, clearance = ("female", "male")[subject % 2], random.lognormal(np.log(2), 0.3)
        observed = 5 * np.exp(-clearance / 20 * TIMES) * random.lognormal(0, 0.15, len(TIMES))
        lines.append(f"{subject},0,100,.,{sex}")
        lines += [f"{subject},{time:g},.,{dv:.5g},{sex}" for time, dv in zip(TIMES, observed, strict=True)]
    (folder / "study.csv").write_text("\n".join(lines) + "\n")
    (folder / "base.yaml").write_text(BASE)
    for number, clearance in enumerate(np.linspace(1.5, 2.5, max(2, round(100 * scale)))):
        (folder / f"candidate_{number:03}.yaml").write_text(SPEC.format(seed=seed + number, clearance=clearance))
    return folder
