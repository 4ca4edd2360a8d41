"""The gate between an agent and its model, and scripted stand-ins for the model."""
