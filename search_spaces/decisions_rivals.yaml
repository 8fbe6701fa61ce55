# `decisions` beside OxonFair and fairlearn, each run by its own library: pip install oxonfair fairlearn.
# A rival that is not installed, or cannot run on the data, is left out. Both are slow with more than two groups.
data: {name: simulation}
objectives: [accuracy, eo_max]
threshold: auto  # accuracy; or balanced accuracy, here and as the objective, if accuracy would find few cases
sampler: grid
audit: false
methods:
  trees:
  postprocess: {share: {choice: [0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]}}
  oxonfair: {optional: true, share: {choice: [0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]}}
  exponentiated_gradient: {optional: true, difference_bound: {choice: [0.002, 0.005, 0.01, 0.02, 0.05, 0.1]}}
