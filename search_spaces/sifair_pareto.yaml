# What individual, counterfactual and group fairness cost with SI-Fair, beside its backbone.
# Trials with the same `lipschitz` share their trained flow, so it takes only a few values.
data: {name: gaussian_graph, effect: 1}
objectives: [auroc, snd, cpd, sakl]
trials: 24
methods:
  sifair:
    smoothing: {uniform: [0, 1]}
    lipschitz: {choice: [0, 0.5, 2, 8]}
    counterfactual_weight: {uniform: [0.7, 1]}
    parity: {log: [0.03, 10]}
  gat: {}
