"""Which model speaks for a tool, asking models in batches, and reloading them."""
