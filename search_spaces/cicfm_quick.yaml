# The quickest way to a front of accuracy against the largest TPR or FPR gap: λ alone, and no audit.
data: {name: simulation}
objectives: [accuracy, eo_max]
threshold: accuracy
trials: 12
seeds: 3
audit: false
methods:
  cicfm: {lam: {log: [0.1, 30]}}
  plain: {}
