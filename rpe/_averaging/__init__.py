"""The averaging rules of Biau, Devroye and Lugosi."""
