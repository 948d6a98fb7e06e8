"""The coefficient function β(t) of a functional linear model, which is fitted beside the transformer:

    outcome = α + sum over the variables of ∫ β(t) X(t) dt + γᵀz.

X is a subject's curve, and z its covariates. The left side is a number, the log odds of one class against the rest, or
a log hazard. X is unknown, so the curve model's scores stand in for it, as in PACE.

β is a constant, its *level*, plus a spline, its *shape*. The slopes have normal priors, and so are shrunk: the level
and γ hardly at all, and the shape by as much as the data suggest, its roughest parts the most.

An interval adds two variances. One is the bootstrap's, over subjects, with the curve model fitted again each time.
The other is the expected square of the bias from shrinking, under the prior. The bootstrap cannot
see that bias, which is large where the visits say little about β.

Start at ``model``. ``columns`` makes its inputs, and ``regressions`` fits them and gives the intervals.
"""
