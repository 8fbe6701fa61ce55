# SI-Fair's Tables 1 and 5: every graph method, at the same budget.
data: {name: gaussian_graph}
objectives: [auroc, snd, cpd]
trials: 8
seeds: 3
methods:
  sifair:
    eps0: {log: [0.01, 0.5]}
    sigma_scale: {log: [0.05, 1]}
    smoothing: {uniform: [0, 1]}
    counterfactual_weight: {uniform: [0, 1]}
    invariance: {log: [0.3, 30]}
  gat: {}
  gat_blind: {method: gat, read_attribute: false}
  mlp: {}
  gat_smoothed:
    smoothing: {uniform: [0.2, 1]}
    hops: {choice: [2, 8, 32]}
  fairgnn:
    alpha: {log: [1, 100]}
    beta: {log: [0.01, 1]}
  nifty:
    agreement: {uniform: [0.2, 0.95]}
  causalgnn:
    counterfactual_weight: {log: [0.03, 10]}
    smoothing: {log: [0.01, 3]}
  bridge:
    sigma_scale: {log: [0.05, 1]}
  bridge_individual:
    method: bridge
    smoothing: {uniform: [0.2, 1]}
  bridge_counterfactual:
    method: bridge
    counterfactual_weight: {uniform: [0.2, 1]}
