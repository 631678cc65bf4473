"""The static rules for JavaScript, TypeScript, Go, Rust and Java, each written once for all of them."""
