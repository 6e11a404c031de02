"""`--scripts`: keeping only the tokens that text in some Unicode scripts can use."""
