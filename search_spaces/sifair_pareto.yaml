# What individual, counterfactual and group fairness cost with SI-Fair, beside its backbone.
# Trials with the same `lipschitz` and `consistency` share their trained fields, so those two are choices.
data: {name: gaussian_graph, effect: 1}
objectives: [auroc, snd, cpd, sakl]
trials: 24
methods:
  sifair:
    smoothing: {uniform: [0, 1]}
    lipschitz: {choice: [0, 1, 4, 16]}
    counterfactual_weight: {uniform: [0.5, 1]}
    consistency: {choice: [4, 32]}
    parity: {log: [0.05, 20]}
  gat: {}
