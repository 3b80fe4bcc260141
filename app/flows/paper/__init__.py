"""The methods of "Synthetic Aircraft Trajectories Generated with Multivariate Density Models"."""
