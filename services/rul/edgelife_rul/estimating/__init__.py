"""What is believed of an edge. It is rebuilt whenever the edge's story is corrected."""
