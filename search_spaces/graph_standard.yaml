# The table that fair graph papers report: AUROC, F1, ΔSP (dp) and ΔEO (tpr_gap), at a threshold of 0.5 on the
# model's own probability. german, credit, bail, nba and pokec get their published splits and numbers of labels.
# The backbone is NIFTY's: one GCN layer of width 16.
data: {name: german, protocol: literature}
objectives: [auroc, f1, dp, tpr_gap]
threshold: 0.5
trials: 8
seeds: 5
audit: false
methods:
  gcn: {method: gat, backbone: gcn, layers: 1, width: 16, checks: 20, calibrate: false}
  mlp: {layers: 1, width: 16, checks: 20, calibrate: false}
  fairgnn:
    backbone: gcn
    layers: 1
    width: 16
    checks: 20
    calibrate: false
    alpha: {log: [0.1, 30]}
    beta: {log: [0.01, 1]}
  nifty:
    backbone: gcn
    layers: 1
    width: 16
    checks: 20
    calibrate: false
    agreement: {uniform: [0.2, 0.95]}
  sifair:
    backbone: gcn
    backbone_layers: 1
    backbone_width: 16
    backbone_checks: 20
    calibrate: false
    smoothing: {uniform: [0, 1]}
    parity: {log: [0.05, 20]}
  postprocess:
    base: gcn
    share: {uniform: [0.1, 1]}
