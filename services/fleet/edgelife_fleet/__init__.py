"""The live view of the whole plant: the operators' board, the API and the tool gauges."""
