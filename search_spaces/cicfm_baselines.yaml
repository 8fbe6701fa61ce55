# CI-CFM and every baseline for tables and series, with the same encoder choices and the same budget.
# To give them all another encoder: --set '*.encoder=lstm'
data: {name: simulation}
trials: 24
methods:
  cicfm:
    narrow: &narrow {choice: [true, false]}
    lam: {log: [0.1, 30]}
    warmup: {uniform: [0, 0.5]}
  plain:
    narrow: *narrow
  mmd:
    optional: true  # needs classes
    narrow: *narrow
    lam: {log: [0.1, 30]}
    warmup: {uniform: [0, 0.5]}
  hsic:
    narrow: *narrow
    lam: {log: [0.1, 30]}
    warmup: {uniform: [0, 0.5]}
  adversarial:
    narrow: *narrow
    lam: {log: [0.1, 30]}
    warmup: {uniform: [0, 0.5]}
    adversary_speed: {log: [1, 10]}
  reweighing:
    optional: true  # needs classes
    narrow: *narrow
    strength: {uniform: [0.1, 2]}
  ffvae:
    narrow: *narrow
    alpha: {log: [10, 1000]}
    gamma: {log: [10, 100]}
    label_weight: {log: [10, 300]}
  farconvae:
    narrow: *narrow
    alpha: {log: [0.01, 3]}
    beta: {log: [0.001, 0.2]}
    gamma: {uniform: [0, 1]}
  fairehr_clp:
    narrow: *narrow
    alpha: {uniform: [0.02, 0.9]}
    temperature: {log: [0.1, 1]}
  flmd:
    narrow: *narrow
    lam: {log: [0.01, 30]}
    stage_one: {uniform: [0.1, 0.5]}
  thresholds:
    optional: true  # needs two classes
    # It changes decisions and no score, so it has a front only under objectives such as [balanced_accuracy, eo_max].
    gap: {choice: [0.005, 0.01, 0.02, 0.05, 0.1, 0.2]}
