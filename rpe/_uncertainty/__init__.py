"""How far to trust a row's answer: the guard against broken rows, prediction sets and typicality."""
