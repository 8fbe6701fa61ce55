# SI-Fair's Table 4: the diffusion ε₀ against the metrics. σ is the paper's 1, at which ε₀ has most effect.
data: {name: gaussian_graph}
objectives: [auroc, snd, cpd]
sampler: grid
methods:
  sifair:
    sigma_scale: 1
    eps0: {choice: [0.01, 0.05, 0.1, 0.2, 0.5]}
  gat: {}
