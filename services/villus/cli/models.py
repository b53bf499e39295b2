"""`villus models`"""

from argparse import Namespace

from villus.core.errors import InputError
from villus.core.model_files import load_model
from villus.runtime.host import open_store
from villus.runtime.registry import Registry
from villus.runtime.settings import Settings


def run(arguments: Namespace) -> None:
    settings = Settings.from_environment({"data": arguments.data})
    model = load_model(arguments.model) if arguments.action == "publish" else None
    if not (model or settings.s3_url or settings.data.is_dir()):
        raise InputError("there is no store there. Give the server's --data", settings.data)
    registry = Registry(open_store(settings, wait=False), arguments.tenant)
    if model:
        registry.publish(model, arguments.name)
    for name in [arguments.name] if model else registry.names():
        print(name, registry.digest_of(name))
