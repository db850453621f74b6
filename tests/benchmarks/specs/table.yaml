extends: poppk.yaml
data: {path: table.obs}
simulation: {model: null, replicates: null, table: table.sim}
