# SI-Fair's Figure 2: SND against CPD for each σ(t).
data: {name: gaussian_graph}
objectives: [auroc, snd, cpd]
sampler: grid
methods:
  sifair:
    sigma_scale: 0.5
    sigma: {choice: [constant, linear, cosine, adaptive]}
    smoothing: {choice: [0.2, 0.6, 0.9]}
    counterfactual_weight: {choice: [0.3, 1]}
  gat: {}
