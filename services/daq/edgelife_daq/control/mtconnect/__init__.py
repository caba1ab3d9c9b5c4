"""An MTConnect agent."""
