"""Ridge logistic regression and its solvers."""
