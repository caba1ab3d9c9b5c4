"""Keeps lives, windows, inspections and events in SQL, and delivers events to webhooks."""
