"""The hooks and actions. No other package imports ops."""
