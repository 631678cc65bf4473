"""What `init` writes, and what its trial run says will get in the way."""
