"""Recording the traffic between an agent and its model."""
