"""Converts a reply in the `commands` format to a validated plan."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from pydantic import ValidationError

from rocket_agent.errors import InputError
from rocket_agent.graphs.planners.chat.command_steps import CommandConverter
from rocket_agent.graphs.planners.chat.commands import Command, list_verbs, parse_command
from rocket_agent.graphs.planners.chat.plans import INFEASIBLE_SUMMARY, check_step, complete_steps
from rocket_agent.graphs.planners.sources import SourceIndex
from rocket_agent.graphs.planners.validation import PlanValidationError, PlanValidator
from rocket_agent.parts import Plan, Planner, Situation
from rocket_agent.rules import count_matching
from rocket_agent.runs.files import format_validation_error
from rocket_agent.steps import Step

_CONFUSED_VERBS = {"kill": "mine", "mine": "kill", "craft": "smelt", "use": "put"}


class CommandError(PlanValidationError):
    """The rejection of `command`, which is None if it is malformed."""

    def __init__(self, message: str, summary: str, command: Command | None, step: Step | None = None) -> None:
        super().__init__(message, summary)
        self.command, self.step = command, step  # `step` is set if the command is valid but infeasible


class CommandPlanBuilder:
    """Builds plans from commands. The arguments are those of `PlanBuilder`."""

    def __init__(self, sources: SourceIndex, rule_planner: Planner, withheld_kinds: Collection[str]) -> None:
        self._sources, self._rule_planner, self._withheld_kinds = sources, rule_planner, withheld_kinds

    def build_plan(self, commands: Sequence[str], situation: Situation, should_simulate: bool) -> Plan:
        """Return the plan of `commands`. If `should_simulate`, it must be feasible in `situation`.

        Raises:
            PlanValidationError: There is no command, one is invalid, or the plan is infeasible.
        """
        if not commands:
            raise PlanValidationError("The reply has no command.")
        validator, steps = PlanValidator(situation, self._sources, self._rule_planner), []
        for index, text in enumerate(commands):
            inventory = +validator.simulator.inventory
            try:
                steps += self._apply_command(text, validator, situation, should_simulate)
            except CommandError as error:
                hint = (
                    self._build_hint(error, commands[:index], inventory, situation) if should_simulate else ""
                )
                raise CommandError(f"{error}{hint}", error.summary, error.command) from None
        if should_simulate and (errors := validator.find_goal_errors()):
            raise PlanValidationError("\n".join(errors), INFEASIBLE_SUMMARY)
        return Plan(complete_steps(steps, self._sources))

    def _apply_command(
        self, text: str, validator: PlanValidator, situation: Situation, must_be_feasible: bool = True
    ) -> list[Step]:
        """Return the steps of the command `text` and apply them to `validator`, or raise `CommandError`."""
        command, yaw = None, situation.status.pose.yaw if situation.status else 0.0
        try:
            command = parse_command(text, list_verbs(self._withheld_kinds))
            inventory = +validator.simulator.inventory
            steps = CommandConverter(
                command, inventory, validator.waypoints, yaw, self._sources
            ).build_steps()
            for step in steps:
                check_step(step, self._withheld_kinds)
        except (InputError, PlanValidationError, ValidationError) as error:
            cause = format_validation_error(error) if isinstance(error, ValidationError) else error
            raise CommandError(f'"{text}" is invalid: {cause}', f'"{text}" is invalid.', command) from None
        for step in steps:
            try:
                validator.apply_step(step)
            except PlanValidationError as error:
                if must_be_feasible:
                    raise CommandError(
                        f'"{text}" fails: {error}', INFEASIBLE_SUMMARY, command, step
                    ) from None
        return steps

    def _build_hint(
        self, error: CommandError, previous: Sequence[str], inventory: Counter[str], situation: Situation
    ) -> str:
        """Return a replacement for the command of `error` that is feasible after `previous`, or the items."""
        groups = _generate_replacements(error.command, error.step, inventory) if error.command else ()
        for group in groups:
            feasible = [texts for texts in group if self._is_feasible([*previous, *texts], situation)]
            if len(feasible) == 1:
                return "\nReplace it with " + ", ".join(f'"{text}"' for text in feasible[0]) + "."
        return f"\nAt that point, the inventory has {', '.join(sorted(inventory)) or 'nothing'}."

    def _is_feasible(self, commands: Sequence[str], situation: Situation) -> bool:
        validator = PlanValidator(situation, self._sources, self._rule_planner)
        try:
            for text in commands:
                self._apply_command(text, validator, situation)
        except CommandError:
            return False
        return True


def _generate_replacements(
    command: Command, step: Step | None, inventory: Counter[str]
) -> Iterator[list[list[str]]]:
    """Yield groups of alternatives to `command`, closest first. An alternative is a list of commands.

    `step` is the command's infeasible step, or None if the command is invalid.
    """
    if command.verb in ("craft", "smelt"):
        yield [[str(command.replace_arguments(table="crafting_table", furnace="furnace"))]]
    if verb := _CONFUSED_VERBS.get(command.verb):
        yield [[str(Command(verb, command.arguments))]]
    if step is None:
        if command.verb == "kill":
            yield [[str(command.replace_arguments(item=""))]]
        if "item" in command.arguments and command.verb in ("smelt", "eat", "equip", "store", "put", "build"):
            yield [[str(command.replace_arguments(item=item))] for item in inventory]
        return
    if condition := step.build_condition():
        for name, count in {**condition.has, **condition.crafted}.items():
            if count_matching(inventory, name) < count:
                yield [[f"get {count} {name.lstrip('#')}"]]
    for name, change in step.inventory_change.items():
        yield [[f"get {max(-change, 1)} {name.lstrip('#')}", str(command)]]
