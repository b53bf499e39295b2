"""The Python client of Villus's services."""

from villus.client.cases import Client
from villus.client.connection import Credentials

__all__ = ["Client", "Credentials"]
