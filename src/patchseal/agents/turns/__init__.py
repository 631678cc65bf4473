"""What an agent's hooks do as its conversation begins, takes turns and stops."""
