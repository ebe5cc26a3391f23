PACK: int
HAS_OPENMP: bool
AVAILABLE: tuple[str, ...]
ACTIVE: str

def openmp_limit() -> int: ...
