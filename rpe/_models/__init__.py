"""Fitted models as typed, frozen records that can score rows. They need NumPy alone, and know no file format."""
