"""What every fitted model is made of: frozen records, their checked saved fields, and the interface of a scorer."""
