# A made-up tumour of drug-sensitive and resistant cells under constant treatment. Time is in weeks.
# A virtual population replaces all four parameters, patient by patient.
parameters:
  size0: 60        # mm
  growth: 0.015    # of both kinds of cell, per week
  kill: 0.05       # of sensitive cells, per week
  resistant: 0.2   # their share at the start
states:
  sensitive_cells:
    initial: size0 * (1 - resistant)
    d/dt: (growth - kill) * sensitive_cells
  resistant_cells:
    initial: size0 * resistant
    d/dt: growth * resistant_cells
endpoints:
  dv: lognormal(sensitive_cells + resistant_cells, 0.05)
