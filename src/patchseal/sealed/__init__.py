"""Hold-outs: the manifest, the seal, and running them."""
