# Tumour growth, and a drug effect that wanes as resistance sets in. The dose is a covariate,
# so the study needs no dose records. Made-up values; mg, mm and weeks.
parameters: {tvsize0: 70, tvgrowth: 0.015, tvkill: 0.0006, resistance: 0.05}
random:
  eta_size0: {sd: 0.35}
  eta_growth: {sd: 0.4}
  eta_kill: {sd: 0.4}
define:
  exposure: dose if time < 24 else 0    # the solver stops at the switch
  kill: tvkill * exp(eta_kill) * exposure * exp(-resistance * time)
states:
  size:
    initial: tvsize0 * exp(eta_size0)
    d/dt: (tvgrowth * exp(eta_growth) - kill) * size
endpoints:
  dv: lognormal(size, 0.08)
