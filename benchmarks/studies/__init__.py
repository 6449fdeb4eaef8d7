"""Five published studies, measured again. docs/studies.md discusses the results."""
