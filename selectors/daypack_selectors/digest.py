"""SHA-256 without `hashlib`, whose loading of OpenSSL would slow every start."""

import stringzilla


def sha256_hex(data: bytes) -> str:
    return str(stringzilla.sha256(data).hex())
