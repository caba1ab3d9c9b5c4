"""The library that every edgelife service shares. It imports no service."""
