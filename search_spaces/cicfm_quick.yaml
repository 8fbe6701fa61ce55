# The quickest way to a front of accuracy against the largest TPR or FPR gap: short trials, and no audit.
# λ draws the groups' scores together, and `gap` keeps the threshold from undoing that.
data: {name: simulation}
objectives: [accuracy, eo_max]
threshold: accuracy
trials: 12
seeds: 3
audit: false
methods:
  cicfm: {lam: {log: [0.1, 30]}, gap: {log: [0.01, 0.2]}, steps: 30, batch_size: 1024, checks: 2}
  plain: {steps: 30, batch_size: 1024, checks: 2}
