"""The papers' models. Each maps (batch, time, channels) to one standardised value a row."""
