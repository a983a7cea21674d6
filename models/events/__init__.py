"""GCN, GRU and attention over events (Ding et al. 2024)."""
