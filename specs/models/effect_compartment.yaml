# An effect that lags behind the plasma concentration. Only the endpoint is nonlinear,
# so the states are still solved exactly. Made-up values; mg, L and h.
parameters: {tvcl: 10, v: 40, tvke0: 0.5, e0: 100, emax: 60, tvec50: 1, hill: 1.8}
random:
  eta_cl: {sd: 0.25}
  eta_ke0: {sd: 0.3}
  eta_ec50: {sd: 0.3}
define:
  ec50: tvec50 * exp(eta_ec50)
states:
  central: {d/dt: -tvcl * exp(eta_cl) * central / v}
  ce: {d/dt: tvke0 * exp(eta_ke0) * (central / v - ce)}   # a concentration, not an amount
endpoints:
  dv: normal(e0 - emax * ce^hill / (ec50^hill + ce^hill), 4)
