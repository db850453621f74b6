# A drug that inhibits the production of a biomarker. The two PK states are solved exactly
# and only the response is stepped. Made-up values; mg, L and h.
parameters: {ka: 1, tvcl: 5, v: 60, tvbase: 140, tvkout: 0.01, imax: 0.7, tvic50: 0.5}
random:
  eta_cl: {sd: 0.3}
  eta_base: {sd: 0.15}
  eta_kout: {sd: 0.3}
  eta_ic50: {sd: 0.4}
define:
  base: tvbase * exp(eta_base)
  conc: central / v
  inhibition: imax * conc / (tvic50 * exp(eta_ic50) + conc)
states:
  depot: {d/dt: -ka * depot}
  central: {d/dt: ka * depot - tvcl * exp(eta_cl) * conc}
  response:
    initial: base                       # at rest before the first dose
    d/dt: tvkout * exp(eta_kout) * (base * (1 - inhibition) - response)
endpoints:
  dv: lognormal(response, 0.08)
