"""CI-CFM: a flow-matching predictor penalised by ξ = I(prediction; attribute | label)."""
