"""Mixtures with known sources: how they are described, found, simulated and mixed."""
