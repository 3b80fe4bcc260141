"""Learn a flow from real tracks and draw synthetic flights from it."""
