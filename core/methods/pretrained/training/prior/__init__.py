"""The prior: the made-up cohorts on which the network is pretrained. Start with ``cohorts``.

It is meant to be broad. It holds none of the simulator's cases, and nothing that was fitted to real data.
"""
