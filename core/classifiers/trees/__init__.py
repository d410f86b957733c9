"""Tree classifiers: built with scikit-learn, stored and scored as flat arrays."""
