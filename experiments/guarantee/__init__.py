"""Does the certificate hold, and how much gain does the policy give away?"""
