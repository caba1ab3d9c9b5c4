"""The only owner of tools, odometers, part counts, edges, readings and jobs."""
