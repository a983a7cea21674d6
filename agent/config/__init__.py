"""The typed TOML schema."""
