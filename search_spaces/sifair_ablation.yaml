# What each part of SI-Fair is worth. The rows under `sifair` each undo one departure from the paper, at the knee.
# Those under `sifair_paper` are the paper's Table 3, and then the way from the paper to ours, where each numbered
# step keeps the steps before it.
data: {name: gaussian_graph}
objectives: [auroc, snd, cpd, sakl]
trials: 8
methods:
  sifair:
    smoothing: {uniform: [0.2, 0.8]}
    lipschitz: {choice: [0.5, 2]}
    parity: {log: [0.1, 3]}
  sifair_paper:
    epochs: 20
  gat: {}
ablations:
  sifair:
    no flow, the linear endpoint alone: {transport: target}
    no transport and no smoothing: {transport: none}
    no transport, a classifier with direct penalties: {transport: none, invariance: 5}
    a classifier with direct penalties: {invariance: 5}
    blind: {read_attribute: false}
    the paper's fields, which lack both penalties: {fields: paper}
    the whole embedding: {components: 64}
    features in the state: {keep_features: true}
    S^b removed: {disentangle: true}
    no Lipschitz penalty: {lipschitz: 0}
    no consistency penalty: {consistency: 0}
    no parity penalty: {parity: 0}
    the paper's optimiser:
      {batch_size: 128, lr: 0.001, lr_schedule: constant, l2: 0.0005, weight_decay: 0, checks: 1, epochs: 20}
    the paper's drift: {drift: printed}
    # Our score grows as 1/γ², and the cosine σ makes that too steep for a constant ε. So these two share another σ.
    constant σ: {sigma: constant}
    constant σ and the paper's SDE: {sigma: constant, eps0: 0.1, transport_steps: 100, diffusion: constant, paths: single}
    one jump: {sampler: jump, transport_steps: 1}
  sifair_paper:
    no disentanglement: {disentangle: false}
    no dynamic σ: {sigma: constant}
    velocity loss only: {losses: velocity}
    score loss only: {losses: score}
    01 the drift v − γγ̇s: &step1 {drift: corrected}
    02 the score as a denoiser: &step2 {<<: *step1, score_loss: denoiser}
    03 tapered diffusion: &step3 {<<: *step2, diffusion: tapered}
    04 shared SDE paths: &step4 {<<: *step3, paths: shared}
    05 our short training: &step5
      {<<: *step4, epochs: null, batch_size: 256, lr: 0.03, lr_schedule: cosine, l2: 0, weight_decay: 0.01, checks: 2,
       width: 32}
    06 endpoint fields: &step6 {<<: *step5, fields: endpoint}
    07 the ODE in two steps: &step7 {<<: *step6, eps0: 0, transport_steps: 2, sigma: cosine}
    08 no removal of S^b: &step8 {<<: *step7, disentangle: false}
    09 a narrow state: &step9 {<<: *step8, components: 16, whitening: 0.5, keep_features: false}
    10 the consistency penalty, which gives sifair: &step10 {<<: *step9, consistency: 16}
    11 the Lipschitz penalty, which its spaces search: {<<: *step10, lipschitz: 2}
