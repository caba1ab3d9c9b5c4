"""What others would build. `job` is the work itself, and `tuned` runs it as an expert would."""
