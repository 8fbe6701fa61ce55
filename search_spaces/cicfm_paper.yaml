# CI-CFM as printed, at the paper's size: its Table 1 and Figures 2 and 4. On one core, a seed of all seven trials takes
# about an hour. With --out, the same command goes on where it stopped, and a larger --seeds adds seeds.
# The paper gives two accounts of what trains the density heads. The first method obeys both, and the second follows
# appendix B.2 alone. At λ 0 the two are the same model.
# Seed 8 is the first draw of W_Y on which a constant scores about 0.83, as on the paper's.
data: {name: simulation, binary: false, leak: 0, fractions: [2, 1, 3], seed: 8}
objectives: [rmse, eddi_cont]
sampler: grid
seeds: 10
prune: false
methods:
  cicfm_paper:
    lam: {choice: [0, 0.01, 0.05, 0.1]}
  cicfm_paper_b2:
    method: cicfm_paper
    head_training: flow_matching
    lam: {choice: [0.01, 0.05, 0.1]}
