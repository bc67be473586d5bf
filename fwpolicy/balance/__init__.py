"""Find the functions of the covariates that the weights must balance.

An AIPW estimate's bias is the mean product of the errors of two models, and both tend to miss the
same things. Weights that balance a function remove its part of that product.
"""
