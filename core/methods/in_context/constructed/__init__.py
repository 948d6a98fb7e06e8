"""The transformer whose weights are set by formula so that it computes the local polynomial estimator.

It works on a matrix Z, which has a row for each example of the prompt and one for the query.
``layout`` names the columns of Z, and ``wiring`` writes a block's weights in terms of those names.
``design_blocks`` turn a prompt into a weighted least-squares problem, and ``solver_blocks`` solve it.
``construction`` puts them together, and is the entry point.
"""
