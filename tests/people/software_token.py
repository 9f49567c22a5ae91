"""Signs as a FIDO key does, since no test machine has one. As a program, it stands in for `ssh-keygen -Y sign`."""

import hashlib
import os
import sys
from base64 import b64encode

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, utils
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from chalkboard.format import sshsig
from chalkboard.format.sshsig import pack

KINDS = (b"sk-ssh-ed25519@openssh.com", b"sk-ecdsa-sha2-nistp256@openssh.com")


def sign(data, kind=KINDS[0], *, touched=True):
    """The public key and the signature."""
    head, tail = pack(b"chalkboard", b"", b"sha512"), bytes([touched]) + (7).to_bytes(4)
    challenge = b"SSHSIG" + head + pack(hashlib.sha512(data).digest())
    signed = hashlib.sha256(b"ssh:").digest() + tail + hashlib.sha256(challenge).digest()
    if kind == KINDS[0]:
        key = ed25519.Ed25519PrivateKey.from_private_bytes(bytes(32))
        wire, value = pack(kind, key.public_key().public_bytes_raw(), b"ssh:"), key.sign(signed)
    else:
        key = ec.derive_private_key(7, ec.SECP256R1())
        point = key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
        numbers = utils.decode_dss_signature(key.sign(signed, ec.ECDSA(hashes.SHA256())))
        wire, value = (
            pack(kind, b"nistp256", point, b"ssh:"),
            pack(*(n.to_bytes(n.bit_length() // 8 + 1) for n in numbers)),
        )
    blob = b"SSHSIG" + (1).to_bytes(4) + pack(wire) + head + pack(pack(kind, value) + tail)
    return sshsig.key_text(wire), b64encode(blob).decode()


if __name__ == "__main__":
    print(sshsig.armor(sign(sys.stdin.buffer.read(), touched="UNTOUCHED" not in os.environ)[1]))
