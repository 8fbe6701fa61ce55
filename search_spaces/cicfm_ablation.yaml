# What each part of CI-CFM is worth. Heads and ODE steps matter only to some of its forms, so each form has
# a search and a knee of its own. All three take the same steps.
data: {name: simulation}
trials: 4
methods:
  cicfm: &common
    steps: 400
    batch_size: 256
    lr: 0.0015
    ema_beta: 0.8
    lam: {log: [0.3, 10]}
  cicfm_likelihood: {<<: *common, method: cicfm, estimator: likelihood, ode_steps: 4}
  cicfm_sampled: {<<: *common, method: cicfm, prediction: sample, ode_steps: 10}
  plain: {}
ablations:
  cicfm:
    no warm-up: {warmup: 0}
    no variance reduction: {ema_beta: 0}
    velocity estimator: {estimator: velocity}
    likelihood estimator: {estimator: likelihood, ode_steps: 4}
  cicfm_likelihood:
    four heads: {heads: 4}
    Q read at permuted Z: {read_q_at: permuted}
    one Hutchinson probe: {probes: 1}
  cicfm_sampled:
    1 Euler step: {ode_steps: 1}
    2 Euler steps: {ode_steps: 2}
    4 Euler steps: {ode_steps: 4}
    100 Euler steps: {ode_steps: 100}
    2 Heun steps: {ode_steps: 2, solver: heun}
    4 Heun steps: {ode_steps: 4, solver: heun}
    10 Heun steps: {solver: heun}
