# Only other extensions use this one; see knn.pxd.
