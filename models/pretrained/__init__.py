"""Models for the bundled plants. `python -m models.pretrained` rebuilds them."""
