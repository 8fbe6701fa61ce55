# Whole predictive distributions of a numeric label: CI-CFM's flow, beside Gaussian heads under the same penalty.
# `plain` predicts one value, so its intervals come from its validation errors and have one width for everybody.
# The simulation compares the heads, but its gap is within noise. For a penalty at work, add --data communities.
data: {name: simulation, binary: false}
objectives: [crps, eddi_cont]
trials: 8
methods:
  cicfm: {lam: &lam {log: [0.1, 30]}}
  gaussian: {method: cicfm, generator: gaussian, label_scale: linear, lam: *lam}
  log_gaussian: {method: cicfm, generator: gaussian, label_scale: log, lam: *lam}
  plain: {}
ablations:
  cicfm:
    no flow: {generator: gaussian}
    the label as it is: {label_scale: linear}
    penalty on the mean alone: {penalise_interval: false}
    flow on the label itself: {generator: endpoint}
    2 Euler steps: {ode_steps: 2}
    32 Euler steps: {ode_steps: 32}
