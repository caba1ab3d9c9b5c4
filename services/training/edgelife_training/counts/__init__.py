"""What a shop can learn from its edge changes alone: how lives ended, and which count is best."""
