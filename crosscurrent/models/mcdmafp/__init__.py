"""MCDMAfp: a multi-source Dirichlet multinomial allocation model with feature partition."""
