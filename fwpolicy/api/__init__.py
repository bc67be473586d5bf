"""What users call. Each function reads its arguments and calls the steps below it."""
