"""The `edgelife` command: it parses, wires and prints."""
