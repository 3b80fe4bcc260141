"""What every layer shares: flights as arrays, units, geodesy and errors."""
