# CI-CFM's main table on public data: each method with the same encoder and the same budget, over five folds.
# The paper's own data needs credentials: see cicfm_mimic.
data: [{name: physionet2012}, {name: adult}, {name: compas}, {name: dutch}, {name: acs_income, rows: 50000}]
folds: 5
objectives: [auroc, eo_ks]
trials: 12
methods:
  cicfm: {lam: {log: [0.1, 30]}}
  cicfm_histogram: {lam: {log: [0.1, 30]}}
  mmd: {lam: {log: [0.1, 30]}}
  hsic: {lam: {log: [0.1, 30]}}
  adversarial: {lam: {log: [0.1, 30]}}
  reweighing: {strength: {uniform: [0.1, 2]}}
  ffvae: {gamma: {log: [10, 200]}}
  farconvae: {alpha: {log: [0.01, 3]}}
  fairehr_clp: {alpha: {uniform: [0.02, 0.9]}}
  flmd: {lam: {log: [0.01, 30]}}
  plain: {}
