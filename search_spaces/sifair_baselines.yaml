# SI-Fair's Tables 1 and 5: every graph method at the same budget. Each that can be blind may choose to be.
data: {name: gaussian_graph}
objectives: [auroc, snd, cpd, sakl]
trials: 16
methods:
  sifair:
    read_attribute: {choice: [true, false]}
    smoothing: {uniform: [0, 1]}
    lipschitz: {choice: [0, 0.5, 2, 8]}
    counterfactual_weight: {uniform: [0.7, 1]}
    parity: {log: [0.03, 10]}
  gat: {}
  gat_blind: {method: gat, read_attribute: false}
  mlp: {}
  gat_smoothed:
    smoothing: {uniform: [0, 1]}
    hops: {choice: [2, 8, 32, 64]}
  gat_smoothed_blind:
    method: gat_smoothed
    read_attribute: false
    smoothing: {uniform: [0, 1]}
    hops: {choice: [2, 8, 32, 64]}
  fairgnn:
    alpha: {log: [1, 100]}
    beta: {log: [0.01, 1]}
  nifty:
    agreement: {uniform: [0.2, 0.95]}
  causalgnn:
    read_attribute: {choice: [true, false]}
    counterfactual_weight: {log: [0.03, 10]}
    smoothing: {log: [0.01, 3]}
  bridge:
    sigma_scale: {log: [0.05, 1]}
    ridge: {log: [0.001, 0.3]}
  bridge_individual:
    method: bridge
    smoothing: {uniform: [0.2, 1]}
    ridge: {log: [0.001, 0.3]}
  bridge_counterfactual:
    method: bridge
    counterfactual_weight: {uniform: [0.2, 1]}
    ridge: {log: [0.001, 0.3]}
