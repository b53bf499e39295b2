"""`villus models`"""

from argparse import Namespace
from collections.abc import Iterable

from google.protobuf.message import Message

from villus.cli import models_output as output
from villus.cli.console import progress_bar, warn
from villus.cli.model_source import open_named_store
from villus.cli.scores_output import warn_of_audit
from villus.client.slide_files import declare_slide
from villus.core.cohort import Cohort, read_cohort
from villus.core.errors import InputError
from villus.core.folders import prepare_folder, write_folder
from villus.core.messages import to_json
from villus.core.model_files import PATIENTS, Model, load_model
from villus.inference.verdict import model_doubts
from villus.runtime.held_out import identify_cohort
from villus.runtime.registry import Registry
from villus.v1.model_pb2 import Evaluation
from villus.v1.registry_pb2 import HeldOutCohort, NameList, NameState, NameSummary
from villus_training import gate, promotion


def run(arguments: Namespace) -> None:
    {
        "list": _list,
        "show": _show,
        "publish": _publish,
        "hold-out": _hold_out,
        "promote": _promote,
        "rollback": _roll_back,
        "export": _export,
    }[arguments.action](arguments)


def _list(arguments: Namespace) -> None:
    registry = _registry(arguments)
    names = [NameSummary(name=name, state=registry.state(name)) for name in registry.names()]
    _print(NameList(names=names), map(output.name_line, names), arguments)


def _show(arguments: Namespace) -> None:
    registry, name = _registry(arguments), arguments.name
    state = registry.state(name)
    summary = NameSummary(
        name=name,
        state=state,
        live_card=registry.describe(state.live).card,
        candidate_card=registry.describe(state.candidate).card if state.candidate else None,
        held_out_case_counts=registry.held_out(state.held_out).case_counts
        if state.held_out
        else None,
        history=registry.history(name),
    )
    _print(summary, output.summary_lines(summary), arguments)


def _publish(arguments: Namespace) -> None:
    model = load_model(arguments.model)
    state = _registry(arguments, create=True).publish(model, arguments.name)
    for doubt in model_doubts(model.card):
        warn(f"this model will give no label. {doubt.message}")
    if state.live != model.digest:
        warn("it is the candidate. Cases get it only after `villus models promote`.")
    _print_state(state, arguments)


def _hold_out(arguments: Namespace) -> None:
    registry, name = _registry(arguments), arguments.name
    live, cohort = registry.describe(registry.digest_of(name)), read_cohort(arguments.cohort)
    gate.check_classes(live.card, cohort.classes)
    if PATIENTS in live.card.checksums:
        from villus_training.roster import refuse_known_patients

        refuse_known_patients(registry.load(live.digest), cohort)
    _print_state(registry.hold_out(name, _identify(cohort), replace=arguments.replace), arguments)


def _promote(arguments: Namespace) -> None:
    gate.check_margin(arguments.margin)
    registry, name = _registry(arguments), arguments.name
    state = promotion.ready_state(registry, name)
    if arguments.uncompared:
        change = promotion.promote_uncompared(registry, name, state)
    else:
        change = promotion.promote(registry, name, state, _trial(arguments))
    _print(change, output.change_lines(change), arguments)
    if fallen := [figure.name for figure in change.comparison.figures if not figure.holds]:
        raise InputError(
            f"the live model stays, since the candidate's {' and '.join(fallen)} did not hold "
            f"within {arguments.margin:g} of it. Publish a better one"
        )


def _trial(arguments: Namespace) -> promotion.Trial:
    cohort = read_cohort(arguments.cohort)
    if arguments.out:
        prepare_folder(arguments.out, stale=["live.html", "candidate.html"])

    def evaluate(model: Model, role: str) -> Evaluation:
        # It takes seconds to import, and a refusal that needs no figures should not wait for it.
        from villus_training.evaluate import evaluate_model

        outcome = evaluate_model(
            model, cohort, arguments.cache, progress_bar, as_bar=role == "live"
        )
        if role == "candidate":
            warn_of_audit(outcome.evaluation.audit)
        if arguments.out:
            write_folder(arguments.out, {f"{role}.html": outcome.report})
        return outcome.evaluation

    return promotion.Trial(_identify(cohort), evaluate, arguments.margin)


def _roll_back(arguments: Namespace) -> None:
    _print_state(_registry(arguments).roll_back(arguments.name), arguments)


def _export(arguments: Namespace) -> None:
    from villus.cases.export import TABLE, export_cohort

    store = open_named_store(arguments)
    summary = export_cohort(store, arguments.tenant, arguments.out, progress_bar)
    _print(summary, output.export_lines(summary, arguments.out / TABLE), arguments)
    if not summary.case_counts:
        raise InputError(
            "there is no case to export. Record diagnoses with ReviewCase, on analysed cases "
            "that have a patient reference"
        )
    if not summary.held_out_count:
        warn("no patient was held out. `villus models hold-out` pins a cohort to keep apart.")
    if len(summary.case_counts) == 1:
        warn("every case has the same label. Add rows of another class before you train on it.")


def _registry(arguments: Namespace, *, create: bool = False) -> Registry:
    return Registry(open_named_store(arguments, create=create), arguments.tenant)


def _identify(cohort: Cohort) -> HeldOutCohort:
    return identify_cohort(cohort, lambda entry: declare_slide(entry)[0], progress_bar)


def _print_state(state: NameState, arguments: Namespace) -> None:
    summary = NameSummary(name=arguments.name, state=state)
    _print(summary, [output.name_line(summary)], arguments)


def _print(message: Message, lines: Iterable[str], arguments: Namespace) -> None:
    print(to_json(message) if arguments.json else "".join(f"{line}\n" for line in lines), end="")
