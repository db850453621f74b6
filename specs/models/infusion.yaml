# An infusion with saturable elimination. A record with RATE above 0 gives its own rate;
# one with RATE -2 takes the duration below. Made-up values; mg, L and h.
parameters: {tvvmax: 40, km: 5, tvv: 30}
random:
  eta_vmax: {sd: 0.25}
  eta_v: {sd: 0.2}
  eta_duration: {sd: 0.1}
define:
  conc: central / (tvv * exp(eta_v))
states:
  central:
    d/dt: -tvvmax * exp(eta_vmax) * conc / (km + conc)
    infusion_duration: 2 * exp(eta_duration)
endpoints:
  dv: normal(conc, sqrt(0.02^2 + (0.1 * conc)^2))   # additive and proportional error
