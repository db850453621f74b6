# The model is too high at one dose and too low at the other. Pooled, the two errors cancel.
title: Opposing errors at two doses (made-up data)
data:
  path: ../sample_data/made_up_two_doses.csv
endpoints:
  dv: {label: Symptom score}
simulation:
  model:
    parameters: {e0: 12, ed50: 50, sigma: 3.076}
    endpoints:
      dv: normal(e0 * ed50 / (ed50 + dose), sigma)
  replicates: 1000
  seed: 1
checks:
  mean_by_dose:
    strata: [dose]
    summaries: [mean]
