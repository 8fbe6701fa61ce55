# SI-Fair's Table 1 on public graphs: its four methods, and the method as printed, in five folds of each data set.
# It takes hours on two cores. To make it smaller, name fewer data sets with --data, or lower --trials.
# All methods read the attribute, so that they are ranked together. --set '*.read_attribute=false' makes all blind.
data:
  - {name: pokec}
  - {name: facebook100, schools: [Amherst41]}
  - {name: credit_default}
  - {name: compas}
folds: 5
objectives: [auroc, snd, cpd, sakl]
trials: 12
methods:
  sifair:
    smoothing: {uniform: [0, 1]}
    lipschitz: {choice: [0, 0.5, 2, 8]}
    counterfactual_weight: {uniform: [0.7, 1]}
    parity: {log: [0.03, 10]}
  sifair_paper:
    epochs: 20  # the paper's is 200
    eps0: {choice: [0, 0.01, 0.1]}
    smoothing: {uniform: [0, 1]}
    counterfactual_weight: {uniform: [0, 1]}
  gat: {}
  fairgnn:
    read_attribute: true
    alpha: {log: [1, 100]}
    beta: {log: [0.01, 1]}
  causalgnn:
    counterfactual_weight: {log: [0.03, 10]}
    smoothing: {log: [0.01, 3]}
