"""An MQTT broker. It needs the "mqtt" extra."""
