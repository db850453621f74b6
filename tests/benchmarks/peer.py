"""The R peer, whose script and designs lie in ../shared/bench, and whether its results are ours."""

import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"
PACKAGES = [
    "r-rxode2",
    "r-data.table",
    "r-matrixstats",
    "r-ggplot2",
    "c-compiler",
    "cxx-compiler",
    "fortran-compiler",
    "make",
]


def rscript(environment):
    if not shutil.which("micromamba"):
        sys.exit("This workload needs micromamba, to run R.")
    if not environment.exists():
        subprocess.run(["micromamba", "create", "-qy", "-p", environment, "-c", "conda-forge", *PACKAGES], check=True)
    return ["micromamba", "run", "-p", environment, "Rscript"]


def write_studies(folder, seed, scale, environment):
    if not (SHARED / "bench").is_dir():
        sys.exit(f"This workload needs {SHARED / 'bench'}.")
    if not (folder / "table.sim").exists():
        subprocess.run([sys.executable, SHARED / "bench" / "designs.py", folder, str(seed), str(scale)], check=True)
        shutil.copyfile(ROOT / "sample_data" / "warfarin.csv", folder / "warfarin.csv")
        subprocess.run(
            [*rscript(environment), SHARED / "bench" / "peers.R", "observe", folder], check=True, capture_output=True
        )
    shutil.copytree(Path(__file__).parent / "specs", folder, dirs_exist_ok=True)
    shutil.copyfile(ROOT / "specs" / "models" / "warfarin.yaml", folder / "warfarin_model.yaml")


def agreement(folder, name):
    """Observed summaries must be the peer's. Limits come from other random draws, and must agree to their error."""
    theirs = pd.read_csv(folder / f"peer-{name}.csv")
    ours = pd.read_csv(folder / "results" / name / "summary.csv").query("stratum != 'pooled' and n_observations > 0")
    assert len(ours) == len(theirs), f"{name}: {len(ours)} cells against the peer's {len(theirs)}"
    ours = ours.reset_index(drop=True)
    observed = (ours.observed / theirs.observed - 1).abs().max()
    gaps = pd.concat(
        [(ours[key] - theirs[key]) / (theirs.upper - theirs.lower) for key in ("lower", "median", "upper")]
    )
    assert observed < 1e-4, f"{name}: observed summaries differ by {observed:.1e}"
    assert gaps.abs().mean() < 0.08, f"{name}: limits differ by {gaps.abs().mean():.1%} of the interval's width"
    assert abs(gaps.mean()) < 0.03, f"{name}: limits are shifted by {gaps.mean():.1%} of the interval's width"
    return f"observed within {observed:.0e}, limits off by {gaps.abs().mean():.1%} of the width on average"
