"""Each person's estimated benefit and harms, and where a rule ranks them."""
