data: {path: warfarin.csv, where: evid == 1 or dvid == "pca"}
simulation: {model: warfarin_model.yaml, replicates: 1000}
checks:
  vpc:
    endpoint: pca
    strata: [sex]
    bins: {edges: [0, 12, 30, 42, 60, 84, 108, 132, 150]}
