# The model reads each subject's observed baseline, so subjects stay in their observed groups.
title: Response by observed baseline (made-up data)
data:
  path: ../sample_data/made_up_baseline.csv
endpoints:
  dv: {label: Biomarker}
simulation:
  model:
    parameters: {rise: 3, sigma: 5.4}
    endpoints:
      dv: normal(baseline + rise, sigma)
  replicates: 1000
  seed: 1
baseline:
  mode: conditional
  rows: time <= 0
checks:
  week_12:
    strata:
      - {by: baseline, cuts: [12.5], labels: [low, high]}
    summaries: [median]
