"""The random projection ensemble of Cannings and Samworth."""
