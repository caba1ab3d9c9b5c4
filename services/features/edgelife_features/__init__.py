"""Cuts samples into windows, describes each, and tells cutting from air."""
