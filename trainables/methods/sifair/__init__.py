"""SI-Fair: a stochastic interpolant that carries node representations to a fair target."""
