"""Verifies OpenID Connect bearer tokens against the issuer's published keys."""

import json
import ssl
import threading
import time
import urllib.request
from typing import Any

import jwt

from villus.core.errors import InputError, UnauthenticatedError, UnavailableError
from villus.runtime.settings import Settings

# Asymmetric ones only: with HS256, a public key would pass for the secret.
_ALGORITHMS = [f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)]
_KEYS_LAST_S = 600
# An unknown key id may mean new keys, but must not let any caller flood the issuer.
_REFETCH_AFTER_S = 10
_CLOCK_SKEW_S = 30


class TokenVerifier:
    def __init__(self, settings: Settings) -> None:
        if not settings.oidc_issuer.startswith("https://"):
            raise InputError("VILLUS_OIDC_ISSUER must start with https://")
        self._issuer, self._audience = settings.oidc_issuer, settings.oidc_audience
        self._tls = ssl.create_default_context(cafile=settings.oidc_ca_file)
        self._keys: dict[str | None, jwt.PyJWK] = {}
        self._fetched = self._tried = -float("inf")
        self._fetching = threading.Lock()

    def verify(self, token: str) -> dict[str, Any]:
        try:
            key = self._key(jwt.get_unverified_header(token).get("kid"))
            return jwt.decode(
                token,
                key.key,
                _ALGORITHMS,
                audience=self._audience,
                issuer=self._issuer,
                leeway=_CLOCK_SKEW_S,
                options={"require": ["exp", "sub"]},
            )
        except (jwt.PyJWTError, TypeError) as error:
            cause = type(error).__name__
            raise UnauthenticatedError(f"the token is not valid ({cause}). Get a new one") from None

    def _key(self, key_id: str | None) -> jwt.PyJWK:
        with self._fetching:
            now = time.monotonic()
            wanted = key_id not in self._keys or now - self._fetched > _KEYS_LAST_S
            if wanted and now - self._tried > _REFETCH_AFTER_S:
                self._tried = now
                self._fetch_keys()
            if now - self._fetched > _KEYS_LAST_S:
                raise UnavailableError("the token issuer's keys cannot be fetched. Try again")
            if key_id not in self._keys:
                raise jwt.InvalidKeyError
            return self._keys[key_id]

    def _fetch_keys(self) -> None:
        try:
            discovery = self._get(f"{self._issuer.rstrip('/')}/.well-known/openid-configuration")
            keys = jwt.PyJWKSet.from_dict(self._get(discovery["jwks_uri"])).keys
        except (OSError, ValueError, KeyError, jwt.PyJWTError) as error:
            raise UnavailableError(
                "the token issuer's keys cannot be fetched. Try again"
            ) from error
        self._keys, self._fetched = {key.key_id: key for key in keys}, time.monotonic()

    def _get(self, url: str) -> Any:
        if not url.startswith("https://"):
            raise ValueError
        with urllib.request.urlopen(url, timeout=5, context=self._tls) as response:
            return json.load(response)
