"""100,000 weighted virtual patients at 20 times, against a trial of 1,000, with B 10,000. All data are made up.

`peer` does the same check as a plain pandas resampling loop.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import yaml

TIMES = np.arange(1, 21)
ERROR_SD = 2.0
PROBABILITIES = {"p5": 0.05, "median": 0.5, "p95": 0.95}
SPEC = """\
title: A large virtual population (made-up data)
data: {{path: population_trial.csv}}
simulation:
  virtual_patients:
    path: population.csv
    weight: prevalence
    match: [arm]
    error: normal(dv, {sd})
  replicates: {replicates}
  seed: {seed}
checks:
  by_arm:
    strata: [arm]
    bins: {{by: time, at: all}}
"""


def _patients(rng, count):
    arm = np.where(np.arange(count) % 2, "drug", "placebo")
    start, rate = rng.lognormal(np.log(60), 0.3, count), rng.normal(np.where(arm == "drug", -0.03, 0.01), 0.015)
    size = start[:, None] * np.exp(rate[:, None] * TIMES)
    per_patient = {"id": np.arange(1, count + 1), "arm": arm, "prevalence": rng.gamma(4, size=count).round(4)}
    columns = {name: values.repeat(len(TIMES)) for name, values in per_patient.items()}
    return pd.DataFrame(columns | {"time": np.tile(TIMES, count), "dv": size.ravel().round(3)})


def write(folder: Path, seed: int, scale: float) -> Path:
    rng = np.random.default_rng(seed)
    _patients(rng, round(100_000 * scale)).to_csv(folder / "population.csv", index=False)
    trial = _patients(rng, round(1_000 * scale)).drop(columns="prevalence")
    trial["dv"] = (trial["dv"] + rng.normal(0, ERROR_SD, len(trial))).round(3)
    trial.to_csv(folder / "population_trial.csv", index=False)
    spec = folder / "population.yaml"
    spec.write_text(SPEC.format(sd=ERROR_SD, replicates=round(10_000 * min(scale, 1)), seed=seed))
    return spec


def _summaries(cohort):
    probabilities = list(PROBABILITIES.values())
    by_arm = cohort.groupby(["arm", "time"])["dv"].quantile(probabilities)
    pooled = pd.concat({"pooled": cohort.groupby("time")["dv"].quantile(probabilities)})
    return pd.concat([pooled, by_arm])


def peer(folder: Path) -> Path:
    """Writes peer-population.csv, with the stratum, x and summary of ppcheck's summary.csv."""
    simulation = yaml.safe_load((folder / "population.yaml").read_text())["simulation"]
    rng = np.random.default_rng(simulation["seed"])
    trial, long = (pd.read_csv(folder / name) for name in ("population_trial.csv", "population.csv"))
    # Wide once, so that the loop draws whole trajectories without a join.
    wide = long.pivot(index=["arm", "prevalence", "id"], columns="time", values="dv")
    sizes = trial.groupby("arm")["id"].nunique()
    pools = {arm: wide.loc[arm] for arm in sizes.index}
    weights = {arm: pool.index.get_level_values("prevalence").to_numpy() for arm, pool in pools.items()}
    replicates = []
    for _ in range(simulation["replicates"]):
        drawn = {
            arm: pools[arm].sample(n, replace=True, weights=weights[arm], random_state=rng) for arm, n in sizes.items()
        }
        cohort = pd.concat([rows.melt(value_name="dv").assign(arm=arm) for arm, rows in drawn.items()])
        cohort["dv"] += rng.normal(0, ERROR_SD, len(cohort))
        replicates.append(_summaries(cohort).to_numpy())
    table = _summaries(trial).rename_axis(["stratum", "x", "summary"]).rename("observed").reset_index()
    table["stratum"] = table["stratum"].where(table["stratum"] == "pooled", "arm=" + table["stratum"])
    table["summary"] = table["summary"].map({p: name for name, p in PROBABILITIES.items()})
    table[["lower", "median", "upper"]] = np.quantile(replicates, [0.05, 0.5, 0.95], axis=0).T
    table.to_csv(folder / "peer-population.csv", index=False)
    return folder / "peer-population.csv"
