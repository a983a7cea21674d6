"""Simulated plants under attack, and the protocol servers that publish them."""
