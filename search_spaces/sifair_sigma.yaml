# SI-Fair's Figure 2: SND against CPD for each σ(t), for the paper's method (at 20 epochs) and for ours.
data: {name: gaussian_graph}
objectives: [auroc, snd, cpd]
sampler: grid
methods:
  sifair_paper:
    epochs: 20
    time_margin: 0.01  # without it, the printed score loss is infinite under the cosine σ
    sigma: {choice: [constant, linear, cosine, adaptive]}
    smoothing: {choice: [0.2, 0.6, 0.9]}
  sifair:
    sigma: {choice: [constant, linear, cosine, adaptive]}
    sigma_scale: {choice: [0.1, 1]}
    smoothing: {choice: [0.2, 0.6, 0.9]}
  gat: {}
