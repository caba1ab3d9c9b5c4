"""What tool life means, each thing defined once: ids, the catalogue, end of life, the count."""
