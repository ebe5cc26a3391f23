from numpy import ndarray

class Bags:
    def __init__(
        self,
        *,
        order: ndarray,
        starts: ndarray,
        kept: ndarray,
        training: ndarray,
        period: int,
        seed: int,
        table: ndarray | None,
    ) -> None: ...
    def roles(self, block: int) -> ndarray: ...
