"""Output formats: HTML, Markdown, CSV and terminal text."""
