# CI-CFM's Table 1 and Figures 2 and 4: the paper's simulation, scored on one draw as the paper does.
# It is sized for a laptop. For the paper's network and schedule, see docs/results.md.
data: {name: simulation, binary: false, leak: 0, fractions: [2, 1, 3]}
objectives: [rmse, eddi_cont]
sampler: grid
seeds: 10
methods:
  cicfm:
    encoder: summary
    dropout: 0.1
    prediction: sample
    ode_steps: 16
    solver: heun
    estimator: velocity
    ema_beta: 0.9
    lam: {choice: [0, 0.01, 0.05, 0.1, 1, 10]}
