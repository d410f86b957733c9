"""Names, labels, units and value labels of well-known public datasets."""
