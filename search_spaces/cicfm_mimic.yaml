# CI-CFM's Table 2 and Figure 3, with appendix C's grids and schedule and appendix B.2's widths. It needs GPUs.
# The four data sets are the table's four quarters. The table has the paper's columns, F1 and EO among them, at the
# paper's threshold rule. The search pairs AUROC with `eo_ks`, not with EO, so that both axes judge the scores.
data:
  - {name: mimic3}
  - {name: mimic3, label: readmission}
  - {name: mimic4}
  - {name: mimic4, label: readmission}
objectives: [auroc, eo_ks]
threshold: f1
sampler: grid
trials: 36
methods:
  transformer: &backbone
    <<: &schedule
      end_to_end: true
      width: 128
      epochs: 100
      checks: 100
      patience: 10
      batch_size: 128
      weight_decay: 0
      dropout: {choice: [0, 0.1, 0.2, 0.3]}
      lr: {choice: [1e-4, 5e-5, 1e-5]}
    method: plain
    encoder: transformer
  lstm: {<<: *backbone, encoder: lstm}
  rnn: {<<: *backbone, encoder: rnn}
  cnn: {<<: *backbone, encoder: cnn}
  fairehr_clp: {<<: *schedule, encoder: transformer, alpha: {choice: [0.1, 0.3, 0.6]}}
  flmd: {<<: *schedule, encoder: transformer, lam: {choice: [0.1, 1, 10]}}
  ffvae: {<<: *schedule, encoder: transformer, gamma: {choice: [10, 30, 100]}}
  farconvae: {<<: *schedule, encoder: transformer, alpha: {choice: [0.03, 0.3, 1]}}
  cicfm:
    <<: *schedule
    encoder: unet
    channels: 52
    warmup: 0.2
    ema_beta: 0.99
    lam: &lam {choice: [0.1, 0.2, 0.5]}
  cicfm_paper: {<<: *schedule, head_training: flow_matching, lam: *lam}  # heads as in appendix B.2
