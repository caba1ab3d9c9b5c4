"""An evaluation, as people and programs read it."""
