"""What others would build. `job` is the work itself; `plain` and `tuned` each run it their way."""
