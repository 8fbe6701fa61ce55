# SI-Fair's Table 3, and our own additions, each taken away at the knee.
data: {name: gaussian_graph}
objectives: [auroc, snd, cpd]
trials: 8
methods:
  sifair:
    sigma: adaptive
    sigma_scale: 0.5
    smoothing: {uniform: [0.2, 1]}
    counterfactual_weight: {uniform: [0.2, 1]}
  gat: {}
ablations:
  sifair:
    no disentanglement: {disentangle: false}
    no dynamic σ: {sigma: constant}
    velocity loss only: {losses: velocity}
    score loss only: {losses: score}
    plain classifier: {invariance: 0}
    ODE: {eps0: 0}
    two jumps: {sampler: jump, transport_steps: 2}
