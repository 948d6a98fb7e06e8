"""IDAT, the dual-attention transformer for sparse longitudinal data."""
