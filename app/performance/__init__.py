"""The trajectory engine: atmosphere, weather, aircraft, optimiser and KPIs."""
