"""Tells other systems and people of events, at least once each, from one outbox."""
