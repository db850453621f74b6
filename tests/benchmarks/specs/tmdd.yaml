data: {path: tmdd.csv}
simulation:
  replicates: 500
  model:
    random:
      e_cl: {variance: 0.09}
      e_v: {variance: 0.04}
      e_r0: {variance: 0.16}
      e_kint: {variance: 0.09}
    parameters: {q: 0.6, vp: 2.5, kon: 50, koff: 5, kdeg: 2}
    define:
      cl: 0.2 * (WT / 70)^0.75 * exp(e_cl)
      v: 3 * (WT / 70) * exp(e_v)
      r0: 2 * exp(e_r0)
      kint: 1.5 * exp(e_kint)
      conc: 6.7 * central / v
      binding: kon * conc * target - koff * complex
    states:
      central: {d/dt: -(cl + q) / v * central + q / vp * periph - binding * v / 6.7}
      periph: {d/dt: q / v * central - q / vp * periph}
      target: {initial: r0, d/dt: kdeg * (r0 - target) - binding}
      complex: {d/dt: binding - kint * complex}
    endpoints:
      dv: lognormal(target, 0.15)
checks:
  vpc:
    strata: [DOSE]
    bins: {edges: [0, 0.7, 2, 5, 10, 20, 35, 50, 60, 80, 100, 120]}
