# In this made-up trial one patient in seven is resistant from the start, and the others respond a little more deeply.
extends: qsp_plan.yaml
title: A tumour population with the right mean and the wrong upper tail (made-up data)
data:
  cohorts: null
  times: null
  path: ../sample_data/made_up_qsp_trial.csv
