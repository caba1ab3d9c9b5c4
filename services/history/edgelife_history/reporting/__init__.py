"""What is due next shift, and what the past says about how edges are changed."""
