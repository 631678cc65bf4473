"""Static rules for Python, for what runs cannot show."""
