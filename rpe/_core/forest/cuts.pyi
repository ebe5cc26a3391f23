# Only other extensions use this one; see cuts.pxd.
