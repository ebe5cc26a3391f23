"""The vote of any randomised classifier."""
