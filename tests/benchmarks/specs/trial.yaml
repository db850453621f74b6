data: {path: trial.csv}
simulation:
  replicates: 200
  model:
    random:
      e_ka: {variance: 0.3}
      e_cl: {variance: 0.09}
      e_v: {variance: 0.06}
      e_ic50: {variance: 0.25}
      e_base: {variance: 0.04}
      e_kout: {variance: 0.1}
    parameters: {q: 4, vp: 90}
    define:
      ka: 1.1 * exp(e_ka)
      cl: 6 * (WT / 70)^0.75 * exp(e_cl)
      v: 45 * (WT / 70) * exp(e_v)
      ic50: 0.4 * exp(e_ic50)
      base: 140 * exp(e_base)
      kout: 0.004 * exp(e_kout)
      cp: central / v
    states:
      depot: {d/dt: -ka * depot}
      central: {d/dt: ka * depot - (cl + q) / v * central + q / vp * periph}
      periph: {d/dt: q / v * central - q / vp * periph}
      resp: {initial: base, d/dt: base * kout * (1 - 0.7 * cp / (ic50 + cp)) - kout * resp}
    endpoints:
      dv: normal(resp, 0.08 * resp)
checks:
  vpc:
    strata: [DOSE]
    bins: {edges: [0, 84, 252, 504, 840, 1176, 1512, 1848, 2184, 2520]}
