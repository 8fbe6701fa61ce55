# What individual and counterfactual fairness cost with SI-Fair, beside its backbone.
data: {name: gaussian_graph, effect: 1}
objectives: [auroc, snd, cpd]
trials: 24
seeds: 3
methods:
  sifair:
    eps0: {log: [0.01, 0.5]}
    sigma: {choice: [constant, linear, cosine, adaptive]}
    sigma_scale: {log: [0.05, 1]}
    smoothing: {uniform: [0, 1]}
    counterfactual_weight: {uniform: [0, 1]}
    invariance: {log: [0.3, 30]}
  gat: {}
