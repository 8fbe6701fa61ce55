# SI-Fair as its paper prints it, on the paper's generated graph, beside its backbone and our default.
# The paper trains for 200 epochs. This space trains for 40; add --set sifair_paper.epochs=200 for the full size.
# The two searched settings shape the fair target, which the paper leaves open.
data: {name: gaussian_graph}
objectives: [auroc, snd, cpd, sakl]
sampler: grid
methods:
  sifair_paper:
    epochs: 40
    smoothing: {choice: [0.5, 0.9]}
    counterfactual_weight: {choice: [0.5, 1]}
  sifair:
    smoothing: {choice: [0.5, 0.9]}
    counterfactual_weight: {choice: [0.5, 1]}
  gat: {}
