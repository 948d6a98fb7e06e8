"""From the bytes of a file, in any format, to a sheet of text cells."""
