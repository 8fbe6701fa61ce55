# What equalised odds costs with CI-CFM, beside the same network without the penalty.
# The objectives suit the label: [auroc, eo_ks] for classes, [rmse, eddi_cont] for a number.
data: {name: simulation, binary: true, leak: 1}
trials: 24
methods:
  cicfm:
    encoder: boosted
    lam: {log: [0.1, 30]}
    warmup: {uniform: [0, 0.5]}
    ema_beta: {choice: [0, 0.8, 0.9, 0.99]}
  plain: {encoder: boosted}
ablations:
  cicfm:
    no warm-up: {warmup: 0}
    no averaging: {ema_beta: 0}
