"""The scikit-learn interfaces: they hold parameters, check input and call a procedure."""
