"""Text from objects stays text, wherever Berth writes it."""


def inert(text: str) -> str:
    """Spells out control characters, so that no object can forge a log line or drive a terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
