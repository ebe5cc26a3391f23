"""All that exists only for formats 1 to 3. It is imported when such a model is opened, and writes nothing."""
