"""A live machine's time: its clock, and what is assumed of the time that no one watched."""
