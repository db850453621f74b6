# Delayed absorption through a chain of compartments with one rate constant.
# Equal rates are no special case for the exact solver. Made-up values; mg, L and h.
parameters: {tvmtt: 1.5, tvcl: 8, tvv: 60}
random:
  eta_mtt: {sd: 0.3}
  eta_cl: {sd: 0.25}
  eta_v: {sd: 0.2}
define:
  ktr: 4 / (tvmtt * exp(eta_mtt))       # four transfers in the mean transit time
  conc: central / (tvv * exp(eta_v))
states:
  depot: {d/dt: -ktr * depot}
  transit1: {d/dt: ktr * (depot - transit1)}
  transit2: {d/dt: ktr * (transit1 - transit2)}
  transit3: {d/dt: ktr * (transit2 - transit3)}
  central: {d/dt: ktr * transit3 - tvcl * exp(eta_cl) * conc}
endpoints:
  dv: lognormal(conc, 0.15)
