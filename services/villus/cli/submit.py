"""`villus submit`"""

import sys
from argparse import Namespace

from tqdm import tqdm

from villus.cli.case_output import case_from_paths, print_result
from villus.cli.console import progress_bar
from villus.client import Client, Credentials
from villus.client.cases import metadata_of
from villus.core.errors import InputError
from villus.core.folders import prepare_folder, write_folder
from villus.core.outputs import CASE_PATTERNS
from villus.v1.cases_service_pb2 import AnalysisMetadata

# A wrong address should be reported soon, but an accepted case is worth waiting for.
_FIRST_PATIENCE_S = 3
_PATIENCE_S = 300


def run(arguments: Namespace) -> None:
    if arguments.out:
        prepare_folder(arguments.out, stale=CASE_PATTERNS)
    slides = case_from_paths(arguments.paths, arguments.mpp).slides
    files = arguments.ca_file, arguments.cert_file, arguments.key_file, arguments.token_file
    with Client(arguments.server, Credentials(*files), _FIRST_PATIENCE_S) as client:
        _check_model(arguments.model, [model.name for model in client.models()])
        client.patience_s = _PATIENCE_S
        case = client.upload_case(
            slides,
            patient_ref=arguments.patient_ref,
            accession_ref=arguments.accession_ref,
            request_id=arguments.request_id,
            progress=progress_bar,
        )
        name = client.analyze(case.id, model=arguments.model, request_id=arguments.request_id)
        print(f"Accepted case {case.id} as {name}", file=sys.stderr)
        artifacts = _follow(client, name).artifacts
        try:
            result = client.result(name)
        except InputError as error:
            error.path = arguments.paths[0]
            raise
        if arguments.out:
            outputs = {artifact: client.download(name, artifact) for artifact in artifacts}
            write_folder(arguments.out, outputs)
    print_result(result, arguments)


def _check_model(name: str, names: list[str]) -> None:
    """Before the upload, which may take long."""
    if name not in names:
        known = f"It has {', '.join(names)}" if names else "`villus models publish` adds one"
        raise InputError(f"the server has no model named {name!r}. {known}")


def _follow(client: Client, name: str) -> AnalysisMetadata:
    with tqdm(desc="Classifying tiles", unit="", delay=1, disable=None, leave=False) as bar:

        def show(metadata: AnalysisMetadata) -> None:
            bar.total = sum(slide.tile_count for slide in metadata.slides) or None
            bar.update(sum(slide.tiles_done for slide in metadata.slides) - bar.n)

        return metadata_of(client.wait(name, show))
