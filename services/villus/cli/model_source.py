"""Finds the model, and the store, that a command's options name."""

from argparse import Namespace
from pathlib import Path

from villus.core.errors import InputError, NotFoundError
from villus.core.model_files import Model, load_model
from villus.runtime.registry import Registry, is_name
from villus.runtime.store import ObjectStore


def open_model(arguments: Namespace) -> Model:
    """`--model` as a folder if there is one, and else as the live model of that name."""
    given = str(arguments.model)
    if not is_name(given) or Path(given).is_dir():
        return load_model(Path(given))
    try:
        registry = Registry(open_named_store(arguments), arguments.tenant)
        digest = registry.digest_of(given)
    except NotFoundError:
        raise InputError(
            f"--model {given} is neither a folder nor a name in the store. Give the folder that "
            "`villus train` wrote, or a name from `villus models list` with its --data and --tenant"
        ) from None
    return registry.load(digest)


def open_named_store(arguments: Namespace, *, create: bool = False) -> ObjectStore:
    """The servers' store: S3 if it is set up, and else the folder `--data`."""
    # Imported only now, since a model in a folder needs neither gRPC nor the settings.
    from villus.runtime.host import open_store
    from villus.runtime.settings import Settings

    settings = Settings.from_environment({"data": arguments.data})
    if not (create or settings.s3_url or settings.data.is_dir()):
        raise NotFoundError("there is no store there. Give the server's --data", settings.data)
    return open_store(settings, wait=False)
