# Neutrophils after chemotherapy: dividing cells, three stages of maturation, and feedback
# from the circulating count. Made-up values; mg, L, h and 10^9 cells/L.
parameters: {tvcl: 30, v: 100, tvcirc0: 5, tvmtt: 100, feedback: 0.17, tvslope: 8}
random:
  eta_cl: {sd: 0.25}
  eta_circ0: {sd: 0.3}
  eta_mtt: {sd: 0.15}
  eta_slope: {sd: 0.3}
define:
  circ0: tvcirc0 * exp(eta_circ0)
  ktr: 4 / (tvmtt * exp(eta_mtt))
  kill: tvslope * exp(eta_slope) * central / v
states:
  central: {d/dt: -tvcl * exp(eta_cl) * central / v}
  dividing:
    initial: circ0
    d/dt: ktr * dividing * ((1 - kill) * (circ0 / circulating)^feedback - 1)
  stage1: {initial: circ0, d/dt: ktr * (dividing - stage1)}
  stage2: {initial: circ0, d/dt: ktr * (stage1 - stage2)}
  stage3: {initial: circ0, d/dt: ktr * (stage2 - stage3)}
  circulating: {initial: circ0, d/dt: ktr * (stage3 - circulating)}
endpoints:
  dv: lognormal(circulating, 0.2)
