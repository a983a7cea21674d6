"""GCN, GRU and attention over events (Ding et al. 2024), and the checks around them."""
