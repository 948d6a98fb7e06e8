"""Work that takes many fits: sweeps, the scoreboard, and the rates of in-context regression."""
