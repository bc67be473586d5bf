"""Tables in, and saved results in and out."""
