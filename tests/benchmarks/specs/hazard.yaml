# The poppk subjects and their 28 doses, with an event whose hazard follows the concentration.
extends: poppk.yaml
data: {path: hazard.csv}
endpoints:
  dv: {type: event, follow_up: 348}
simulation:
  model:
    endpoints:
      dv: hazard(0.001 * (1 + 3 * central / v / (2 + central / v)))
checks:
  vpc:
    bins: {edges: null, at: [48, 96, 168, 240, 336]}
    correction: null
