"""JavaScript, TypeScript, Go, Rust and Java, parsed by tree-sitter and read as one common tree."""
