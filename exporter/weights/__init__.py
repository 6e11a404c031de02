"""How weights are stored, and the nodes that multiply by them."""
