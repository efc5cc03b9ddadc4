"""Studies as arrays: designs, who read what, and the files that real studies come in."""
