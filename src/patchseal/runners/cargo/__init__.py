"""`cargo test`: what it prints, and the commands that one run takes."""
