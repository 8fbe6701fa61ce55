# What individual, counterfactual and group fairness cost with SI-Fair: ours, the paper's, and their backbone.
# The ablations are the paper's Table 4 and Figure 2: each changes ε₀ or σ(t) at the knee, and nothing else.
data: {name: gaussian_graph, effect: 1}
objectives: [auroc, snd, cpd, sakl]
trials: 24
methods:
  sifair:
    smoothing: {uniform: [0, 1]}
    lipschitz: {choice: [0, 0.5, 2, 8]}  # few values, since trials with the same one share their trained flow
    counterfactual_weight: {uniform: [0.7, 1]}
    parity: {log: [0.03, 10]}
  sifair_paper:
    trials: 8  # its loss reads ε₀ and σ(t), so every trial trains anew
    epochs: 10  # the paper's is 200
    transport_steps: 10  # the paper's is 100
    time_margin: 0.01  # under the cosine σ, the printed score loss is mostly noise without it
    eps0: {log: [0.01, 0.5]}
    sigma: {choice: [constant, linear, cosine, adaptive]}
  gat: {}
ablations:
  sifair: &one_at_a_time
    ε₀ = 0, the ODE: {eps0: 0}
    ε₀ = 0.01: {eps0: 0.01}
    ε₀ = 0.05: {eps0: 0.05}
    ε₀ = 0.1: {eps0: 0.1}
    ε₀ = 0.2: {eps0: 0.2}
    ε₀ = 0.5: {eps0: 0.5}
    constant σ: {sigma: constant}
    linear σ: {sigma: linear}
    cosine σ: {sigma: cosine}
    adaptive σ: {sigma: adaptive}
  sifair_paper: *one_at_a_time
