# Two compartments with oral absorption, a lag, and bioavailability that varies between occasions.
# The equations are linear, so they are solved exactly. Made-up values; mg, L and h.
parameters: {tvka: 1.1, tvcl: 6, tvv: 45, q: 4, vp: 90, tvlag: 0.3}
random:
  eta_cl: {variance: 0.09}
  eta_v: {variance: 0.06}
  eta_lag: {sd: 0.2}
  kappa_f: {sd: 0.15, per: [id, occ]}   # a new draw on each occasion
correlations:
  - [eta_cl, eta_v, 0.5]
define:
  cl: tvcl * (wt / 70)^0.75 * exp(eta_cl)
  v: tvv * (wt / 70) * exp(eta_v)
  conc: central / v
states:
  depot:                                # the first state takes the doses that name no CMT
    d/dt: -tvka * depot
    lag: tvlag * exp(eta_lag)
    bioavailability: exp(kappa_f)
  central:
    d/dt: tvka * depot - cl * conc - q * (conc - peripheral / vp)
  peripheral:
    d/dt: q * (conc - peripheral / vp)
endpoints:
  dv: lognormal(conc, 0.15)
