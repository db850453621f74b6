title: A population with the right mean and too short a tail (made-up data)
data:
  path: ../sample_data/made_up_biomarker_trial.csv
endpoints:
  dv: {label: Biomarker, unit: ng/mL}
simulation:
  virtual_patients:
    path: ../sample_data/made_up_biomarker_population.csv
    error: none
  replicates: 2000
  seed: 1
checks:
  biomarker:
    summaries: [mean, median, p90]
    views: [bands, ecdf, histogram]
