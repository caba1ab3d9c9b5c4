"""Offline work: import data, train, evaluate and export models."""
