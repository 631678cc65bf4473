"""Whether source hard-codes a test's example, in any language."""
