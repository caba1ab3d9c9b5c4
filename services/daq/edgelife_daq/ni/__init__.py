"""National Instruments hardware. Only `driver` and `remote` import NI's package."""
