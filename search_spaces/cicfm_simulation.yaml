# CI-CFM's Table 1 and Figures 2 and 4: the paper's simulation, scored on one draw as the paper does.
# Seed 8 is the first draw of W_Y on which a constant scores about 0.83, as on the paper's.
# It is sized for a laptop. The space cicfm_paper has the paper's own networks, estimator and schedule.
data: {name: simulation, binary: false, leak: 0, fractions: [2, 1, 3], seed: 8}
objectives: [rmse, eddi_cont]
sampler: grid
seeds: 10
methods:
  cicfm:
    generator: endpoint
    prediction: sample
    ode_steps: 12
    solver: heun
    estimator: velocity
    ema_beta: 0.9
    lam: {choice: [0, 0.01, 0.05, 0.1, 1, 3, 10, 30]}
