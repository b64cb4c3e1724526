"""Names for the files that reports are saved as."""

import hashlib
import re


def file_name(text: str) -> str:
    """Users' text as one harmless part of a path, on Windows shares too. Unlike texts get unlike names."""
    safe = re.sub(r'[\x00-\x1f\x7f<>:"/\\|?*]|^[. ]|[. ]$', "_", text).encode()[:120].decode(errors="ignore")
    return safe if safe and safe == text else f"{safe}-{hashlib.sha256(text.encode()).hexdigest()[:8]}"
