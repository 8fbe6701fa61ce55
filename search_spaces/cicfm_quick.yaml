# The quickest way to a front of accuracy against the largest TPR or FPR gap with CI-CFM: short trials.
# λ draws the groups' whole distributions of scores together. The second method starts from a mild λ, and then
# adjusts the score until its decisions meet each bound. For decisions alone, the space `decisions` is quicker still.
data: {name: simulation}
objectives: [accuracy, eo_max]
threshold: accuracy
sampler: grid
audit: false
methods:
  cicfm:
    <<: &short {steps: 30, batch_size: 1024, checks: 2}
    lam: {choice: [0.1, 0.3, 1, 3, 10]}
  cicfm_postprocessed:
    optional: true  # needs two classes
    method: postprocess
    base: cicfm
    base_settings: {<<: *short, lam: 0.1}
    share: {choice: [0.1, 0.2, 0.35, 0.5, 0.7, 0.9]}
  plain: *short
