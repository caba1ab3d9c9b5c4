"""Turns predictions and inspections into remaining life, alarms and events."""
