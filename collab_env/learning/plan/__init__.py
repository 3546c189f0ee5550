"""The search `plan`, and the rules that it finds."""
