"""Users' names, made safe to show."""


def printable(name: object) -> str:
    r"""A name on one line, with control characters spelled out.

    >>> print(printable("a\nb"))
    a\nb
    """
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(name))
