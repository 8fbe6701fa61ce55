# What equalised odds costs with CI-CFM, beside its form without density flows and the same network without a penalty.
# The objectives suit the label: [auroc, eo_ks] for classes, [rmse, eddi_cont] for a number.
data: {name: simulation, binary: true, leak: 1}
trials: 16
methods:
  cicfm:
    encoder: boosted
    lam: {log: [0.1, 30]}
    warmup: {uniform: [0, 0.5]}
    ema_beta: {choice: [0, 0.8, 0.9, 0.99]}
  cicfm_histogram:
    optional: true  # needs classes
    encoder: boosted
    lam: {choice: [0.1, 0.3, 1, 2, 5, 20]}
  plain: {encoder: boosted}
ablations:
  cicfm:
    lam 0.1: {lam: 0.1}
    lam 1: {lam: 1}
    lam 10: {lam: 10}
    warmup 0: {warmup: 0}
    warmup 0.2: {warmup: 0.2}
    warmup 0.5: {warmup: 0.5}
    ema_beta 0: {ema_beta: 0}
    ema_beta 0.9: {ema_beta: 0.9}
    ema_beta 0.99: {ema_beta: 0.99}
