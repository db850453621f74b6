data: {path: poppk.csv}
simulation:
  replicates: 1000
  model:
    random:
      e_ka: {variance: 0.3}
      e_cl: {variance: 0.09}
      e_v: {variance: 0.06}
    parameters: {q: 4, vp: 90}
    define:
      ka: 1.1 * exp(e_ka)
      cl: 6 * (WT / 70)^0.75 * exp(e_cl)
      v: 45 * (WT / 70) * exp(e_v)
    states:
      depot: {d/dt: -ka * depot}
      central: {d/dt: ka * depot - (cl + q) / v * central + q / vp * periph}
      periph: {d/dt: q / v * central - q / vp * periph}
    endpoints:
      dv: lognormal(central / v, 0.2)
checks:
  vpc:
    strata: [DOSE]
    bins: {edges: [0, 0.95, 1.7, 3, 6, 10, 200, 326.5, 330, 340, 360]}
    correction: prediction
