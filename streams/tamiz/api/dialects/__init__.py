"""The formats that the API speaks."""
