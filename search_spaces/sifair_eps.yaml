# SI-Fair's Table 4: the diffusion ε₀ against the metrics, for the paper's method (at 20 epochs) and for ours.
data: {name: gaussian_graph}
objectives: [auroc, snd, cpd, sakl]
sampler: grid
methods:
  sifair_paper:
    epochs: 20
    eps0: {choice: [0.01, 0.05, 0.1, 0.2, 0.5]}
  sifair:
    transport_steps: 10
    eps0: {choice: [0.01, 0.05, 0.1, 0.2, 0.5]}
  gat: {}
