"""Who is calling. Tenant and roles come only from a verified certificate or token."""

from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import grpc
from cryptography import x509
from cryptography.x509 import NameOID

from villus.core.errors import DeniedError, UnauthenticatedError
from villus.runtime.oidc import TokenVerifier
from villus.runtime.registry import LOCAL_TENANT, is_name
from villus.runtime.settings import Settings


class Role(StrEnum):
    SUBMIT = "submit"
    REVIEW = "review"
    ADMIN = "admin"


@dataclass(frozen=True)
class Caller:
    subject: str
    tenant: str
    roles: frozenset[str]

    def __post_init__(self) -> None:
        if not is_name(self.tenant):
            raise UnauthenticatedError(
                "the credential must name one tenant, in up to 63 of a-z, 0-9, dot, dash and "
                "underscore. Ask its issuer for one that does"
            )


Authenticator = Callable[[grpc.ServicerContext], Caller]
current_caller: ContextVar[Caller] = ContextVar("caller")


def authorise(role: Role | None = None) -> str:
    """Gives the caller's tenant, if the caller has this role. Any role may read."""
    caller = current_caller.get()
    if not caller.roles & ({role, Role.ADMIN} if role else set(Role)):
        needed = role or " or ".join(Role)
        raise DeniedError(f"this call needs the role {needed}. Ask for a credential that has it")
    return caller.tenant


def authenticator(settings: Settings) -> Authenticator:
    if settings.client_ca_file:
        return _from_certificate
    if settings.oidc_issuer:
        verifier = TokenVerifier(settings)
        return lambda context: _from_claims(verifier.verify(_bearer_token(context)), settings)
    return lambda context: Caller("anonymous", LOCAL_TENANT, frozenset(Role))


def _from_certificate(context: grpc.ServicerContext) -> Caller:
    """gRPC has verified it against the client CA during the handshake."""
    pem: Any
    (pem,) = context.auth_context()["x509_pem_cert"]
    subject = x509.load_pem_x509_certificate(pem).subject

    def values(oid: x509.ObjectIdentifier) -> list[str]:
        return [str(attribute.value) for attribute in subject.get_attributes_for_oid(oid)]

    # Joined, so that a certificate with two tenants has no valid one.
    tenant = " ".join(values(NameOID.ORGANIZATION_NAME))
    roles = frozenset(values(NameOID.ORGANIZATIONAL_UNIT_NAME))
    return Caller(" ".join(values(NameOID.COMMON_NAME)), tenant, roles)


def _bearer_token(context: grpc.ServicerContext) -> str:
    header = dict(context.invocation_metadata()).get("authorization", "")
    scheme, _, token = str(header).partition(" ")
    if scheme.lower() != "bearer":
        raise UnauthenticatedError("send a token in the header `authorization: Bearer TOKEN`")
    return token.strip()


def _from_claims(claims: Mapping[str, Any], settings: Settings) -> Caller:
    tenant, roles = claims.get(settings.oidc_tenant_claim), claims.get(settings.oidc_roles_claim)
    if isinstance(roles, str):
        roles = roles.split()
    named = frozenset(map(str, roles)) if isinstance(roles, list) else frozenset()
    return Caller(str(claims["sub"]), tenant if isinstance(tenant, str) else "", named)
