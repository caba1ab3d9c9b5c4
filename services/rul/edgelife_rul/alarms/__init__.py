"""The states of alarms, the watches that raise them, and the events that announce them."""
