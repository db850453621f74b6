title: Warfarin effect by dose and baseline
data:
  path: ../sample_data/warfarin.csv
  time_unit: h
endpoints:
  pca: {label: Prothrombin complex activity, unit: "%"}
simulation:
  model: models/warfarin.yaml
baseline: {mode: joint, rows: time <= 0}
checks:
  change:
    endpoint: pca
    where: time > 0
    response: dv - baseline
    strata:
      - {by: dose, cuts: [105], labels: [low, high]}
      - {by: baseline, cuts: [95], labels: [low, high]}
    bins: {by: time, at: all}
    summaries: [median]
