"""What belongs to this machine: settings, the open task and stored verdicts."""
