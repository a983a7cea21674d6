"""Recordings as CSV files: blocks in and out."""
