"""The route through Optimum, for the text encoders that tabship has no builder for."""
