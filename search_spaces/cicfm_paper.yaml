# CI-CFM as printed, at the paper's size: its Table 1 and Figures 2 and 4. It needs a GPU. For a laptop, add
#   --seeds 1 --set '*.channels=8' --set '*.epochs=10' --set '*.ode_steps=8'
# and the report will say what was lowered. As printed, training diverges for λ above 0, so the second
# method makes the smallest change that trains: ξ no longer updates the density heads.
# Seed 8 is the first draw of W_Y on which a constant scores about 0.83, as on the paper's.
data: {name: simulation, binary: false, leak: 0, fractions: [2, 1, 3], seed: 8}
objectives: [rmse, eddi_cont]
sampler: grid
seeds: 10
methods:
  cicfm_paper:
    lam: {choice: [0, 0.01, 0.05, 0.1]}
  cicfm_paper_stable:
    method: cicfm_paper
    head_training: flow_matching
    lam: {choice: [0, 0.01, 0.05, 0.1]}
