"""`go test`: the packages of a module, what `-json` tells, and the commands that one run takes."""
