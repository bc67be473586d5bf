"""What to maximise and what to limit."""
