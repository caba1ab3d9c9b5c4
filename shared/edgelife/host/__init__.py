"""What runs stages: the loop, the broker and the spool that it works on, and its health."""
