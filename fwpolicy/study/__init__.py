"""Check and encode what the user gave. Data frames stop here."""
