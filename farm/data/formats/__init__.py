"""Each kind of file becomes a `Source`: column names, and blocks of numbers and raw text."""
