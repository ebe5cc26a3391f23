"""What every family uses: the vector loops, the data, scratch memory, random streams and linear algebra."""
