"""A result as text, JSON, Markdown, SARIF or annotations; one file a format."""
