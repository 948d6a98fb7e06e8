"""The neural baselines for curves that are written here: AdaFNN, VT and SAND."""
