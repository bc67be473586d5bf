"""The soft rule: a chance of treatment that rises with ψ."""
