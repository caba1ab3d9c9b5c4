"""Turns hardware, recordings or the simulator into numbered blocks of samples."""
