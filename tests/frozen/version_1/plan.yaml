# Made up. plan.lock was written by ppcheck 0.1.0, and every later release must accept it: never write it again.
title: A frozen plan
data:
  cohorts: [{n: 20, arm: A, age: 50}]
  where: age >= 18
simulation:
  virtual_patients: {path: vpop.csv, match: [arm]}
  model:
    parameters: {k: 1, v: 10}
    states:
      gut: {d/dt: -k * gut}
      central: {d/dt: k * gut}
    endpoints:
      dv: normal(central / v, 0.1)
  seed: 7
checks:
  main:
    bins: {edges: [0, 4, .inf]}
    summaries: [mean, {name: high, rate: dv > 2}]
criteria:
  tolerance: [{check: main, summary: mean, within: 10%}]
