# Decisions that meet a bound, without reading the group. One fit gives every point; it needs neither torch nor Ray.
# `share` is the bound, as a share of the unconstrained model's own gap. With --scores, that model is yours.
data: {name: simulation}
objectives: [accuracy, eo_max]
threshold: auto  # accuracy; or balanced accuracy, here and as the objective, if accuracy would find few cases
sampler: grid
audit: false
methods:
  trees:
  postprocess: {share: {choice: [0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]}}
