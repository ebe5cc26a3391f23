# Only other extensions use this one; see discriminant.pxd.
