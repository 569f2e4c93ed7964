"""The seven phases of Urrutia (2020), as one run that can be stopped and resumed."""
