"""The `motion` method: real flights, reshaped towards their neighbours in ways that an aircraft can fly."""
