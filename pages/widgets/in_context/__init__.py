"""The sections of the In-context regression page."""
