"""Flightloom: synthetic air-traffic flows and hidden flight parameters."""
