"""The charts of the In-context regression page."""
