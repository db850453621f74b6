# Warfarin PK and its effect on prothrombin complex activity. Estimates: SAEM in nlmixr2 5.0.
# Typical values are written as logarithms, the scale of sample_data/warfarin_covariance.csv.
parameters:
  log_ktr: 0.0292276
  log_ka: 0.1702053
  log_cl: -1.9704006
  log_v: 2.0565479
  log_ec50: 0.1071133
  log_kout: -2.9669250
  log_e0: 4.5700763
random:
  eta_ktr: {variance: 0.19699}
  eta_ka: {variance: 0.400982}
  eta_cl: {variance: 0.0604058}
  eta_v: {variance: 0.0205184}
  eta_ec50: {variance: 0.155319}
  eta_kout: {variance: 0.0054134}
  eta_e0: {variance: 0.0028425}
define:
  ktr: exp(log_ktr + eta_ktr)
  ka: exp(log_ka + eta_ka)
  cl: exp(log_cl + eta_cl) * (wt / 70)^0.75
  v: exp(log_v + eta_v) * wt / 70
  ec50: exp(log_ec50 + eta_ec50)
  kout: exp(log_kout + eta_kout)
  e0: exp(log_e0 + eta_e0)
  conc: central / v
states:
  depot:
    d/dt: -ktr * depot
  gut:
    d/dt: ktr * depot - ka * gut
  central:
    d/dt: ka * gut - cl * conc
  effect:
    initial: e0
    d/dt: e0 * kout * (1 - conc / (ec50 + conc)) - kout * effect
endpoints:
  cp: normal(conc, sqrt(0.6625759^2 + (0.1204752 * conc)^2))
  pca: normal(effect, 3.6346625)
