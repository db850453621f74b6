# Target-mediated disposition with explicit binding. Binding is far faster than all else,
# so the stiff solver takes over by itself. Made-up values; nmol, L and days.
parameters: {tvcl: 0.2, tvv: 3, q: 0.6, vp: 2.5, tvr0: 2, kdeg: 2, kon: 50, koff: 5, kint: 1.5}
random:
  eta_cl: {sd: 0.3}
  eta_v: {sd: 0.2}
  eta_r0: {sd: 0.3}
define:
  v: tvv * exp(eta_v)
  r0: tvr0 * exp(eta_r0)
  conc: central / v
  binding: kon * conc * target - koff * complex
states:
  central: {d/dt: -tvcl * exp(eta_cl) * conc - q * (conc - peripheral / vp) - binding * v}
  peripheral: {d/dt: q * (conc - peripheral / vp)}
  target:
    initial: r0
    d/dt: kdeg * (r0 - target) - binding
  complex: {d/dt: binding - kint * complex}
endpoints:
  dv: lognormal(conc, 0.15)
