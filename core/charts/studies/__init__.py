"""Charts of the studies that take many fits: sweeps, the scoreboard and the plan of a new study."""
