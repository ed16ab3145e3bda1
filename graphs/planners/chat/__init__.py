"""The chat planner: plans from any LangChain chat model, or from an OpenAI-compatible server."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, TypeAlias, get_args

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.tools import BaseTool

from rocket_agent.errors import InputError, PlanningError, ServiceError, make_unknown_name_error
from rocket_agent.game import Frame
from rocket_agent.graphs.planners.chat.client import CallLimits, ModelCallError, PlannerClient, Request
from rocket_agent.graphs.planners.chat.command_plans import CommandError, CommandPlanBuilder
from rocket_agent.graphs.planners.chat.commands import Command, CommandReply, build_command_schema, list_verbs
from rocket_agent.graphs.planners.chat.messages import MessageBuilder
from rocket_agent.graphs.planners.chat.plans import PlanBuilder
from rocket_agent.graphs.planners.chat.records import CallRecord, read_records
from rocket_agent.graphs.planners.chat.replies import PlanReply, ViewReply, parse_reply
from rocket_agent.graphs.planners.chat.schemas import Schema, build_schema
from rocket_agent.graphs.planners.chat.tool_calls import has_tool_calls, run_tool_calls
from rocket_agent.graphs.planners.recipes.planner import RecipePlanner
from rocket_agent.graphs.planners.sources import SourceIndex
from rocket_agent.graphs.planners.validation import PlanValidationError
from rocket_agent.inference.chat_providers import create_provider_model
from rocket_agent.inference.chat_replies import is_truncated
from rocket_agent.parts import Episode, Plan, SearchContext, Situation
from rocket_agent.rules.names import validate_goal_text
from rocket_agent.steps import STEP_TYPES
from rocket_agent.tools.langchain import locate_tool, recipe_tool, track_tool

ValidationMode: TypeAlias = Literal["hints", "no_hints", "off"]
ReplyFormat: TypeAlias = Literal["json", "commands"]

_TOOL_NAMES = ("recipe", "locate", "track")
_MAX_REFLECTIONS = 3  # the latest, which later requests repeat


class ChatPlanner:
    """Requests a plan from a chat model, validates it, and returns validation errors to the model.

    No request is sent before the first call to `plan` or `choose_view`.

    Args:
        model: A model name of `provider`, or a LangChain chat model, which keeps its own address, key,
            timeout, retries, temperature and reply limit. The default for `openai` is gpt-4o.
        provider: A `model_provider` of LangChain's `init_chat_model`.
        base_url: The server's address. With `openai`, it may be any compatible server.
        api_key_env: The name of the environment variable that contains the API key.
        timeout: The deadline of one request, in seconds.
        retries: The number of retries after a transient HTTP error.
        temperature: The sampling temperature, or None for the server's default.
        model_options: Further keyword arguments of the provider's chat model class.
        reply_format: "json" for typed steps, or "commands" for one short line per step. "commands" suits a
            small model: it has a short prompt, no frames, no built-in tools and a default temperature of 0.
        json_schema: Whether to request structured output in requests that offer no tools.
        tools: Whether to offer the `recipe`, `locate` and `track` tools.
        extra_tools: LangChain tools to offer as well.
        withhold: Built-in tools and kinds of step not to offer, as a sequence or separated by commas.
        validation: Whether an infeasible plan is returned with its cause, returned without it, or run.
        repairs: The maximum number of repair requests for one plan.
        max_tool_rounds: The maximum number of replies with tool calls for one plan.
        max_images: The maximum number of frames in a request. None is unlimited.
        max_calls: The maximum number of planning calls in an episode.
        max_tokens: The maximum number of tokens of those calls.
        max_search_calls: The maximum number of calls for search advice in an episode, beyond those limits.
        max_reply_tokens: The maximum number of tokens in one reply.
        prompts: A directory of files that override the built-in prompts.
        know_how: A YAML file of additional domain knowledge.
        replay: A run directory or records file whose replies are used instead of the model.

    Raises:
        InputError: An option or a file is invalid, or the provider's package or key is missing.
    """

    def __init__(
        self,
        model: str | BaseChatModel | None = None,
        *,
        provider: str = "openai",
        base_url: str | None = None,
        api_key_env: str | None = None,
        timeout: float = 60.0,
        retries: int = 2,
        temperature: float | None = None,
        model_options: Mapping[str, Any] | None = None,
        reply_format: ReplyFormat = "json",
        json_schema: bool = True,
        tools: bool = True,
        extra_tools: Sequence[BaseTool] = (),
        withhold: list[str] | str = "",
        validation: ValidationMode = "hints",
        repairs: int = 2,
        max_tool_rounds: int = 6,
        max_images: int | None = None,
        max_calls: int = 50,
        max_tokens: int = 200_000,
        max_search_calls: int = 10,
        max_reply_tokens: int = 2000,
        prompts: Path | str | None = None,
        know_how: Path | str | None = None,
        replay: Path | str | None = None,
    ) -> None:
        if min(max_calls, max_tokens, max_reply_tokens) < 1:
            raise InputError("max_calls, max_tokens and max_reply_tokens must be at least 1.")
        if min(repairs, max_tool_rounds, max_search_calls, max_images or 0) < 0:
            raise InputError("repairs, max_tool_rounds, max_search_calls and max_images must be at least 0.")
        if validation not in get_args(ValidationMode):
            raise make_unknown_name_error("validation mode", validation, get_args(ValidationMode))
        if reply_format not in get_args(ReplyFormat):
            raise make_unknown_name_error("reply format", reply_format, get_args(ReplyFormat))
        self._uses_commands = reply_format == "commands"
        if self._uses_commands:
            tools, max_images, temperature = False, max_images or 0, temperature or 0.0
        if duplicates := {"model", "provider", "base_url", "api_key", "timeout", "retries"} & {
            *(model_options or ())
        }:
            raise InputError(f"model_options cannot set {min(duplicates)}: the planner has an option for it.")
        self._limits = CallLimits(max_calls, max_tokens, max_reply_tokens, max_search_calls, max_images)
        self._repairs, self._validation, self._json_schema = repairs, validation, json_schema
        self._max_tool_rounds = max_calls if replay else max_tool_rounds  # 0.1.0 had no limit
        self._withheld = _parse_withheld_names(withhold) | set(() if tools else _TOOL_NAMES)
        if max_images == 0:
            self._withheld |= {"mark", "locate", "track"}
        self._recipe_tool, self._extra_tools = recipe_tool(know_how), list(extra_tools)
        self._messages = MessageBuilder(Path(prompts) if prompts else None, reply_format, self._withheld)
        self._sources = SourceIndex(know_how)
        self.rule_planner = RecipePlanner(know_how=know_how)
        self._plans = PlanBuilder(self._sources, self.rule_planner, self._withheld, is_replay=bool(replay))
        self._command_plans = CommandPlanBuilder(self._sources, self.rule_planner, self._withheld)
        self._backend: BaseChatModel | Sequence[CallRecord]
        if replay:
            self._backend = read_records(Path(replay))
        elif isinstance(model, BaseChatModel):
            self._backend = model
        else:
            self._backend = create_provider_model(
                provider,
                model,
                base_url=base_url,
                api_key_env=api_key_env,
                timeout=timeout,
                retries=retries,
                **{"temperature": temperature, "max_tokens": max_reply_tokens, **(model_options or {})},
            )
        self.begin(Episode(seed=0, folder=None, log=lambda name, fields: None))

    def begin(self, episode: Episode) -> None:
        """Reset the call and token counts and the reflections, and record later calls in `episode`."""
        self._client = PlannerClient(self._backend, self._limits, self._json_schema, episode)
        self._log_event, self._reflections = episode.log, list[str]()
        self._expected_steps: list[str] | None = None  # the completed steps at the end of the last plan

    def snapshot(self) -> dict[str, Any]:
        """Return the call and token counts, the dropped features and the plan history as JSON values."""
        state = {"reflections": list(self._reflections), "expected_steps": self._expected_steps}
        return self._client.snapshot() | state

    def restore(self, snapshot: Mapping[str, Any]) -> None:
        """Restore the state that `snapshot` contains."""
        self._client.restore(snapshot)
        self._reflections = list(snapshot.get("reflections", ()))
        self._expected_steps = snapshot.get("expected_steps")

    def check_goal(self, situation: Situation) -> None:
        """Raise `InputError` if the goal text of `situation` is empty, too long or not UTF-8."""
        validate_goal_text(situation.goal.text)

    def plan(self, situation: Situation) -> Plan:
        """Return the steps for the goal of `situation` and, for a free-language goal, its success condition.

        Raises:
            PlanningError: The model declined the goal, no reply was valid, or a limit was reached.
            ServiceError: A request failed, or the reply was refused, empty or truncated.
        """
        done = [completed.description for completed in situation.completed_steps if not completed.is_sub_step]
        is_free_language = situation.goal.build_condition() is None
        if is_free_language and not situation.is_first_plan and done == self._expected_steps:
            return Plan()  # a small model would repeat its commands
        frames = {} if self._limits.images == 0 else situation.frames
        plan = self._request_plan(
            self._messages.build_plan_messages(situation, frames, self._reflections),
            self._create_tools(situation),
            situation,
        )
        if self._uses_commands:
            self._expected_steps = [*done, *map(str, plan)] if is_free_language else None
        return plan

    def choose_view(
        self, target: str, views: Sequence[Frame], search: SearchContext | None = None
    ) -> int | None:
        """Return the index in `views` of the direction to search for `target`, given the state of `search`.

        Returns None if `max_search_calls` is spent, the model cannot see all of `views`, or the call fails.
        """
        message = self._messages.build_search_message(target, views, search)
        with suppress(PlanningError, PlanValidationError, ModelCallError):  # the client has logged the call
            answer = self._client.send_request(Request("search", [message], build_schema(ViewReply)))
            reply = parse_reply(answer.text, ViewReply)
            self._log_event("reasoning", {"purpose": "search", "reasoning": reply.reasoning})
            if 0 <= reply.view < len(views):
                return reply.view
        return None

    def _build_plan_schema(self, situation: Situation, rejected_commands: list[Command]) -> Schema:
        if self._uses_commands:
            held_items = [item for item, count in situation.inventory.items() if count]
            # A small model that has repeated a rejected command would repeat it again.
            repeated_verbs = {each.verb for each in rejected_commands if rejected_commands.count(each) > 1}
            verbs = [verb for verb in list_verbs(self._withheld) if verb not in repeated_verbs]
            return build_command_schema(verbs, held_items)
        omitted_names = set(self._withheld)
        if not situation.is_after_failure:
            omitted_names.add("reflection")
        if not situation.accepts_success:
            omitted_names.add("success")
        return build_schema(PlanReply, omitted_names)

    def _create_tools(self, situation: Situation) -> list[BaseTool]:
        tools = [self._recipe_tool]
        if situation.localizer and situation.frames:
            tools.append(locate_tool(situation.localizer, situation.frames))
        if situation.tracker and situation.frame_history:
            tools.append(track_tool(situation.tracker, situation.frame_history, images=True))
        tools = [tool for tool in tools if tool.name not in self._withheld]
        return list({tool.name: tool for tool in (*tools, *self._extra_tools)}.values())

    def _request_plan(
        self,
        messages: list[BaseMessage],
        tools: Sequence[BaseTool],
        situation: Situation,
    ) -> Plan:
        """Run tool calls and request repairs until a reply has a valid plan for `situation`."""
        repair_count = tool_round_count = 0
        rejected_commands: list[Command] = []
        while True:
            schema = self._build_plan_schema(situation, rejected_commands)
            may_call_tools = tool_round_count < self._max_tool_rounds
            offered_tools = tools if may_call_tools and not repair_count else ()
            reply = self._client.send_request(Request("plan", messages, schema, offered_tools))
            if may_call_tools and has_tool_calls(reply):
                messages += [reply, *run_tool_calls(reply, tools)]
                tool_round_count += 1
                continue
            try:
                if is_truncated(reply):
                    raise PlanValidationError("It was cut off at `max_reply_tokens`. It must be shorter.")
                return self._build_plan(reply.text, situation)
            except PlanValidationError as error:
                self._log_event("plan_rejected", {"fault": str(error)})
                if repair_count >= self._repairs and not self._client.is_repair_recorded():
                    raise _create_final_error(reply, error, repair_count + 1) from None
                repair_count += 1
                if isinstance(error, CommandError) and error.command:
                    rejected_commands.append(error.command)
                fault = error.summary if self._validation == "no_hints" else str(error)
                # Servers reject an empty message in the history.
                messages += [
                    AIMessage(reply.text or "(no reply)"),
                    self._messages.build_repair_message(fault, situation.goal.text),
                ]

    def _build_plan(self, text: str, situation: Situation) -> Plan:
        should_simulate, reflection = self._validation != "off", ""
        if self._uses_commands:
            plan = self._command_plans.build_plan(
                parse_reply(text, CommandReply).commands, situation, should_simulate
            )
        else:
            reply = parse_reply(text, PlanReply)
            if thoughts := reply.model_dump(include={"reasoning", "reflection"}, exclude_defaults=True):
                self._log_event("reasoning", {"purpose": "plan", **thoughts})
            plan, reflection = self._plans.build_plan(reply, situation, should_simulate), reply.reflection
        if self._client.is_repair_recorded():
            raise PlanValidationError("The replayed run rejected this reply.")
        if reflection:
            self._reflections = [*self._reflections, reflection][-_MAX_REFLECTIONS:]
        return plan


def _parse_withheld_names(withhold: Sequence[str] | str) -> set[str]:
    entries = withhold.split(",") if isinstance(withhold, str) else withhold
    names, known_names = {entry.strip().lower() for entry in entries} - {""}, {*_TOOL_NAMES, *STEP_TYPES}
    if unknown_names := names - known_names:
        raise make_unknown_name_error("tool or kind of step", min(unknown_names), known_names)
    if names >= STEP_TYPES.keys():
        raise InputError("withhold must leave at least one kind of step.")
    return names


def _create_final_error(reply: AIMessage, error: PlanValidationError, try_count: int) -> Exception:
    message = f"The model gave no usable reply in {try_count} tries."
    if is_truncated(reply):
        return ServiceError(f"{message} It was cut off. Raise `max_reply_tokens`.")
    if has_tool_calls(reply):
        return PlanningError(f"{message} It kept calling tools after `max_tool_rounds`.")
    if not reply.text:
        return ServiceError(f"{message} The reply was empty.")
    return PlanningError(f"{message} {error}")
