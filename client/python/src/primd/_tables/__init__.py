"""Tables, and the columns of them that are more than plain numbers."""
