"""From the bytes of the files that people have to records."""
