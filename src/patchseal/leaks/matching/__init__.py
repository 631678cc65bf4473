"""From words to evidence: which are a secret's, and how unlikely that is by chance."""
