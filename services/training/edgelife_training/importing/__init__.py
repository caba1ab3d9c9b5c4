"""Turns tables, recordings and the public sets into data sets. It needs no `train` extra."""
