"""SSH signatures (OpenSSH's PROTOCOL.sshsig), as `ssh-keygen -Y` makes and checks them.

A public key is text, `ssh-ed25519 AAAA...`, without a comment. A signature is the SSHSIG blob in base 64 on one line.
"""

import hashlib
from base64 import b64decode, b64encode
from functools import lru_cache

from chalkboard.base import Refused

NAMESPACE = "chalkboard"
ED25519 = "ssh-ed25519"
_CURVE_HASHES = {"ecdsa-sha2-nistp256": "SHA256", "ecdsa-sha2-nistp384": "SHA384", "ecdsa-sha2-nistp521": "SHA512"}
_RSA_HASHES = {b"rsa-sha2-256": "SHA256", b"rsa-sha2-512": "SHA512"}
_KINDS = (ED25519, "ssh-rsa", *_CURVE_HASHES)
_HARDWARE = {"sk-ssh-ed25519@openssh.com": ED25519, "sk-ecdsa-sha2-nistp256@openssh.com": "ecdsa-sha2-nistp256"}
_TOUCHED = 1
_MAGIC = b"SSHSIG"
_PREAMBLE = _MAGIC + (1).to_bytes(4)


def pack(*strings: bytes) -> bytes:
    return b"".join(len(string).to_bytes(4) + string for string in strings)


def unpack(data: bytes, count: int) -> list[bytes]:
    """The first `count` strings of SSH's wire format, then whatever follows. Raises ValueError."""
    strings = []
    for _ in range(count):
        end = 4 + int.from_bytes(data[:4])
        if end > len(data):
            raise ValueError("truncated")
        strings.append(data[4:end])
        data = data[end:]
    return [*strings, data]


def key_text(wire: bytes) -> str:
    return f"{unpack(wire, 1)[0].decode('ascii')} {b64encode(wire).decode()}"


@lru_cache(maxsize=256)
def public_key(line: str, *, or_hardware: bool = False) -> str | None:
    """The key in a line of a `.pub` file, or None unless it is an Ed25519, RSA or ECDSA key."""
    try:
        kind, encoded = line.split()[:2]
        key = key_text(b64decode(encoded, validate=True))
    except ValueError:
        return None
    return key if (kind in _KINDS or (or_hardware and kind in _HARDWARE)) and key.startswith(f"{kind} ") else None


def key_in(encoded: str) -> str | None:
    """The Ed25519 or hardware key of which `encoded` is the whole base 64."""
    try:
        key = key_text(wire := b64decode(encoded, validate=True))
        parts = {ED25519: 2, **dict(zip(_HARDWARE, (3, 4), strict=True))}[key.partition(" ")[0]]
        return None if unpack(wire, parts)[-1] else key
    except (ValueError, KeyError):
        return None


def is_hardware(key: str) -> bool:
    return key.partition(" ")[0] in _HARDWARE


def require_public_key(line: str, source: str) -> str:
    if key := public_key(line):
        return key
    raise Refused(f"{source} is not an Ed25519, RSA or ECDSA public key.", "Make one with: ssh-keygen -t ed25519")


def fingerprint(key: str) -> str:
    """As `ssh-keygen -l` prints it."""
    return "SHA256:" + b64encode(hashlib.sha256(b64decode(key.split()[1])).digest()).decode().rstrip("=")


def digest(data: bytes) -> bytes:
    return hashlib.sha512(data).digest()


def _challenge(data_digest: bytes, namespace: str) -> bytes:
    return _MAGIC + pack(namespace.encode(), b"", b"sha512", data_digest)


def sign(seed: bytes, data: bytes, namespace: str = NAMESPACE) -> str:
    """Sign with the Ed25519 key whose 32 private bytes are `seed`. `keystore.Key.sign` takes any kind of key."""
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    private = Ed25519PrivateKey.from_private_bytes(seed)
    key = pack(ED25519.encode(), private.public_key().public_bytes_raw())
    proof = pack(ED25519.encode(), private.sign(_challenge(digest(data), namespace)))
    return b64encode(_PREAMBLE + pack(key, namespace.encode(), b"", b"sha512", proof)).decode()


@lru_cache(maxsize=256)
def signer(signature: str, data_digest: bytes, namespace: str = NAMESPACE) -> str | None:
    """The key that made `signature` over the data with this `digest`, or None if the signature does not hold."""
    from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm

    try:
        blob = b64decode(signature, validate=True)
        wire, signed_for, _, hash_name, proof, excess = unpack(blob.removeprefix(_PREAMBLE), 5)
        if not blob.startswith(_PREAMBLE) or excess or (signed_for, hash_name) != (namespace.encode(), b"sha512"):
            return None
        _check(wire, proof, _challenge(data_digest, namespace))
    except (ValueError, InvalidSignature, UnsupportedAlgorithm):
        return None
    return key_text(wire)


def _check_hardware(wire: bytes, proof: bytes, challenge: bytes) -> None:
    """OpenSSH's PROTOCOL.u2f. Any program can have a plugged-in key sign, so only a signature with a touch holds."""
    kind, material = unpack(wire, 1)
    plain = _HARDWARE[kind.decode()].encode()
    *public, application, excess = unpack(material, 2 if plain == ED25519.encode() else 3)
    algorithm, value, flags_and_counter = unpack(proof, 2)
    if excess or algorithm != kind or len(flags_and_counter) != 5 or not flags_and_counter[0] & _TOUCHED:
        raise ValueError("not signed with a touch")
    signed = hashlib.sha256(application).digest() + flags_and_counter + hashlib.sha256(challenge).digest()
    _check(pack(plain, *public), pack(plain, value), signed)


def _check(wire: bytes, proof: bytes, challenge: bytes) -> None:
    kind, material = unpack(wire, 1)
    if kind.decode() in _HARDWARE:
        _check_hardware(wire, proof, challenge)
        return
    algorithm, value, excess = unpack(proof, 2)
    if excess:
        raise ValueError("bytes after the signature")
    if kind == algorithm == ED25519.encode() and material == pack(material[4:]):
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

        Ed25519PublicKey.from_public_bytes(material[4:]).verify(value, challenge)
        return

    # These imports cost more than all the rest of a check, so only the rarer kinds of key pay for them.
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa, utils

    key = serialization.load_ssh_public_key(key_text(wire).encode())
    if isinstance(key, rsa.RSAPublicKey) and algorithm in _RSA_HASHES:
        key.verify(value, challenge, padding.PKCS1v15(), getattr(hashes, _RSA_HASHES[algorithm])())
    elif isinstance(key, ec.EllipticCurvePublicKey) and algorithm == kind and kind.decode() in _CURVE_HASHES:
        r, s, _ = unpack(value, 2)
        encoded = utils.encode_dss_signature(int.from_bytes(r), int.from_bytes(s))
        key.verify(encoded, challenge, ec.ECDSA(getattr(hashes, _CURVE_HASHES[kind.decode()])()))
    else:
        raise ValueError("unsupported algorithm")


def armor(signature: str) -> str:
    """The text of a `.sig` file, for `ssh-keygen -Y verify -s`."""
    lines = [signature[start : start + 70] for start in range(0, len(signature), 70)]
    return "\n".join(["-----BEGIN SSH SIGNATURE-----", *lines, "-----END SSH SIGNATURE-----", ""])


def unarmor(text: str) -> str:
    """The base 64 between the BEGIN and END lines."""
    return "".join(line.strip() for line in text.splitlines() if not line.startswith("-----"))
