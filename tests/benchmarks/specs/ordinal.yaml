# The poppk study with a score at each of its 10 visits, driven by concentration and by the last score.
extends: poppk.yaml
data: {path: ordinal.csv}
endpoints:
  dv: {type: categorical}
simulation:
  model:
    random:
      e_score: {variance: 0.5}
    define:
      drive: 0.3 * central / v + 0.5 * previous(dv) + e_score
    endpoints:
      dv: ordinal(expit(drive - 1), expit(drive - 2.5), expit(drive - 4))
checks:
  vpc: {correction: null}
