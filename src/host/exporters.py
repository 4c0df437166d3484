"""The programs that Prometheus scrapes."""


def remove() -> None:
    pass
