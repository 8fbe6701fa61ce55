trials: 6
methods:
  mean_gap:
    method: my_method:MeanGap
    lam: {log: [0.1, 30]}
  plain: {}
