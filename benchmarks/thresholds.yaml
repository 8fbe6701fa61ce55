objectives: [accuracy, eo_max]
threshold: accuracy
trials: 16
seeds: 1
audit: false
sampler: random
methods:
  thresholds: {gap: {log: [0.002, 0.1]}}
  plain: {}
