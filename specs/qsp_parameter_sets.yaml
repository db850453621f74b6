extends: qsp_validation.yaml
title: The same tumour population as parameter sets, run through its model (made-up data)
simulation:
  model: models/resistant_tumour.yaml
  virtual_patients:
    wide: null
    error: null
