"""Stamps each window with its edge and age, and runs the models on it."""
