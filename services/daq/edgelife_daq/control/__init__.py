"""What a CNC control says, whatever the protocol. Each subpackage adapts one protocol."""
