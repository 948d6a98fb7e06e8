"""The transformer whose weights are written down so that it computes the local polynomial estimator.

``layout`` names the columns of its matrix Z, and ``wiring`` writes a block's weights in terms of those names.
``design_blocks`` turn a prompt into a weighted least-squares problem, and ``solver_blocks`` solve it.
``construction`` puts them together, and is the entry point.
"""
