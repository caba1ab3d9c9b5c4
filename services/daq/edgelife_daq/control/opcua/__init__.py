"""An OPC UA server. It needs the "opcua" extra."""
