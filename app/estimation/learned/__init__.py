"""The paper's estimators: regressors that learn cost index and payload from simulated flights."""
