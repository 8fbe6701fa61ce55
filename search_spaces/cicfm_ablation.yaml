# What each part of CI-CFM is worth.
# `from_paper` is the printed method with the heads of its appendix B.2, scaled down, at ten times its largest λ there.
# Its numbered rows lead to our method, and each adds one departure to the row before. The other rows each change one
# thing at a knee. `cicfm_pareto` varies λ, warm-up and β.
data: {name: simulation}
trials: 4
methods:
  cicfm:
    lam: &lam {log: [0.3, 10]}
  cicfm_sampled: {method: cicfm, prediction: sample, ode_steps: 10, steps: 400, batch_size: 256, lr: 0.0015, lam: *lam}
  from_paper:
    method: cicfm_paper
    head_training: flow_matching
    lam: 1
    steps: 400
    checks: 8
    batch_size: 256
    lr: 0.0015
    channels: 4
    width: 32
    head_width: 64
    ode_steps: 4
  plain: {}
ablations:
  cicfm:
    a linear head for the generator: {generator: none}
    histograms for the density flows: {estimator: binned}
    no trees for the groups: {group_trees: false}
    velocity estimator: {estimator: velocity}
    likelihood estimator: {estimator: likelihood, ode_steps: 4}
  cicfm_sampled:  # fewer steps bring a draw nearer to the mean, which ranks better
    1 Euler step: {ode_steps: 1}
    2 Euler steps: {ode_steps: 2}
    4 Euler steps: {ode_steps: 4}
    100 Euler steps: {ode_steps: 100}
    2 Heun steps: {ode_steps: 2, solver: heun}
    4 Heun steps: {ode_steps: 4, solver: heun}
    10 Heun steps: {solver: heun}
  from_paper:
    ξ trains the heads too: {head_training: both}
    1 trees as the encoder: &trees {encoder: boosted}
    2 the mean prediction: &mean {<<: *trees, prediction: mean}
    3 the flow predicts its endpoint: &endpoint {<<: *mean, generator: endpoint}
    4 weights kept by the penalised loss: &kept {<<: *endpoint, keep: penalised_loss, patience: null}
    5 standardised prediction: &standardised {<<: *kept, standardise: true}
    6 Q read at Z: &same {<<: *standardised, read_q_at: same}
    7 noise on Z and near labels: &noise {<<: *same, z_noise: both, permute: near_labels}
    8 heads with a closed-form part: &damped {<<: *noise, head_network: damped}
    9 faster heads: &faster {<<: *damped, head_lr: 0.015}
    10 the exact trace: &exact {<<: *faster, probes: 0}
    11 cells weighted alike: &cells {<<: *exact, equal_cells: true}
    12 averaged densities: &averaged {<<: *cells, ema_baseline: false}
    13 our estimator: &estimator {<<: *averaged, estimator: flows}
    14 our schedule: &ours
      <<: *estimator
      ema_beta: 0
      head_width: 12
      steps: 60
      batch_size: 2048
      lr: 0.02
      lr_schedule: cosine
      dropout: 0
      weight_decay: 0.01
    15 no flow at all: {<<: *ours, generator: none, estimator: binned}
