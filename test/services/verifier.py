"""Verifies an envelope or a receipt by docs/wire-formats.md alone. Reads one JSON object; prints the claims."""

import base64
import hashlib
import json
import sys

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey


def require(condition, fault):
    if not condition:
        sys.exit(fault)


def decode(text):
    return base64.urlsafe_b64decode(text + "=" * (-len(text) % 4))


def digest(text):
    return base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).decode().rstrip("=")


def verify_jws(jws, kind, key, key_id=None):
    header, claims, signature = jws.split(".")
    key_id = key_id or digest('{"crv":"Ed25519","kty":"OKP","x":"%s"}' % key)
    require(json.loads(decode(header)) == {"alg": "Ed25519", "typ": f"firebreak-{kind}", "kid": key_id}, "header")
    Ed25519PublicKey.from_public_bytes(decode(key)).verify(decode(signature), f"{header}.{claims}".encode())
    return json.loads(decode(claims))


def verify_signed(jws, kind, chain, root):
    links = [verify_jws(chain[0], "identity", root)]
    for certificate in chain[1:-1]:
        links.append(verify_jws(certificate, "child", links[-1]["key"]))
    links.append(verify_jws(chain[-1], "working", links[-1]["key"]))
    return links, verify_jws(jws, kind, links[-1]["key"], digest("~".join(chain)))


given = json.load(sys.stdin)
if "envelope" in given:
    links, claims = verify_signed(given["envelope"], "request", given["chain"].split("~"), given["root"])
    require(claims["from"] == links[0]["name"], "sender")
    require(claims["digest"] == digest(given["body"]), "body")
    require(all(link["notBefore"] <= claims["time"] < link["notAfter"] for link in links[1:]), "time")
else:
    links, claims = verify_signed(given["jws"], "receipt", given["chain"], given["root"])
    require(links[0]["role"] == "gateway", "signer")
print(json.dumps(claims))
