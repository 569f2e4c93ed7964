"""The figures that every model is judged by."""
