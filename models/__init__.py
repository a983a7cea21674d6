"""The two networks, and how they are trained, exported and calibrated."""
