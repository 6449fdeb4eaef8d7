"""Files and bundled sets become one typed table; columns get their roles."""
