"""The studio's HTTP routes. Responses other than files are JSON, and an error is `{"error": cause}`."""

import asyncio
import json
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import cv2
from fastapi import APIRouter, Depends, FastAPI, Query, Request, Response, WebSocket, WebSocketDisconnect
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import Field

from rocket_agent.config.redaction import redact_secrets
from rocket_agent.errors import InputError, ServiceError, make_unknown_name_error
from rocket_agent.game import TICKS_PER_SECOND, Interaction, Point
from rocket_agent.graphs.guide import HandBack, Hold, Perform, Prompt, Turn
from rocket_agent.parts import Cue
from rocket_agent.rules import ITEMS
from rocket_agent.runs.deferred_video import ensure_video
from rocket_agent.runs.recorder import MAP_FILE
from rocket_agent.studio.auth_middleware import AuthMiddleware
from rocket_agent.studio.live import LiveRun
from rocket_agent.studio.run_requests import ForkRequest, NewRunRequest, RequestBody, ResumeRequest
from rocket_agent.studio.run_store import RunFilter
from rocket_agent.studio.session import Session
from rocket_agent.studio.state_publisher import StatePublisher, StateUpdate
from rocket_agent.studio.step_forms import parse_step_form
from rocket_agent.worlds.voxel.graphics.sprites import get_item_sprite

PAGE_DIRECTORY = Path(__file__).resolve().parent / "page"
MAX_POINTS = 32
_MIN_FRAME_INTERVAL = 0.8 / TICKS_PER_SECOND  # spreads a burst of frames, but lets a client catch up


class PromptRequest(RequestBody):
    tick: int
    points: tuple[Point, ...] = Field((), max_length=MAX_POINTS)
    negatives: tuple[Point, ...] = Field((), max_length=MAX_POINTS)
    interaction: Interaction

    @property
    def cue(self) -> Cue:
        return Cue(self.points, self.negatives)


class TurnRequest(RequestBody):
    down: float = Field(0, ge=-180, le=180)
    right: float = Field(0, ge=-180, le=180)


class HoldRequest(RequestBody):
    item: str


class StepRequest(RequestBody):
    kind: str
    fields: dict[str, str]


class AnswerRequest(RequestBody):
    question_id: str


def build_app(session: Session, token: str) -> FastAPI:
    """Return the application that serves `session` to clients that present `token`."""
    app = FastAPI(openapi_url=None)
    app.add_middleware(AuthMiddleware, token=token)
    for error_type in (InputError, RequestValidationError, ServiceError, OSError):
        app.add_exception_handler(error_type, _build_error_response)
    app.include_router(_create_read_router(session), prefix="/api")
    app.include_router(_create_control_router(session), prefix="/api/live")
    app.add_api_route("/icon", _get_item_icon)
    app.mount("/", StaticFiles(directory=PAGE_DIRECTORY, html=True))
    return app


def _get_item_icon(item: str) -> Response:
    _, png = cv2.imencode(".png", cv2.cvtColor(get_item_sprite(_validate_item(item)), cv2.COLOR_RGBA2BGRA))
    return Response(png.tobytes(), media_type="image/png")


def _validate_item(item: str) -> str:
    if item not in ITEMS:
        raise make_unknown_name_error("item", item, ITEMS)
    return item


def _create_read_router(session: Session) -> APIRouter:
    router, run_store = APIRouter(), session.run_store

    @router.get("/catalog")
    def get_catalog() -> dict[str, Any]:
        return session.catalog.describe_choices()

    @router.get("/runs")
    def list_runs(run_filter: Annotated[RunFilter, Query()]) -> Response:
        return _build_json_response(run_store.list_runs(run_filter))

    @router.get("/run")
    def get_run(name: str) -> Response:
        return _build_json_response(run_store.load_details(name))

    @router.get("/video")
    def get_video(name: str) -> Response:
        if (path := ensure_video(run_store.open_run(name).directory)) is None:
            raise InputError(f"{name} has no video.")
        return FileResponse(path, media_type="video/mp4")

    @router.get("/map")
    def get_map(name: str) -> Response:
        if not (path := run_store.open_run(name).directory / MAP_FILE).is_file():
            raise InputError(f"{name} has no map.")
        return FileResponse(path, media_type="image/png")

    @router.post("/video")
    def render_video(name: str) -> None:
        ensure_video(run_store.open_run(name).directory)

    @router.websocket("/live")
    async def stream_live_run(socket: WebSocket) -> None:
        await socket.accept()
        with suppress(WebSocketDisconnect):
            await _stream_updates(socket, session.publisher)

    return router


def _create_control_router(session: Session) -> APIRouter:
    router = APIRouter()
    live_run = Depends(session.get_live_run)  # reads the query parameter `run_number`

    @router.post("/start")
    def start_run(body: NewRunRequest) -> int:
        return session.start_run(body)

    @router.post("/fork")
    def fork_run(body: ForkRequest) -> int:
        return session.start_run(body)

    @router.post("/resume")
    def resume_run(body: ResumeRequest) -> int:
        return session.start_run(body)

    @router.post("/cancel")
    def cancel_run(run_number: int) -> None:
        session.cancel_run(run_number)

    @router.get("/map")
    def get_map(run: Annotated[LiveRun, live_run]) -> Response:
        return Response(run.encode_map(), media_type="image/png")

    @router.post("/preview")
    def preview_mask(body: PromptRequest, run: Annotated[LiveRun, live_run]) -> Response:
        image = run.preview_mask(body.tick, body.cue, body.interaction)
        return Response(image.encode_jpeg(), media_type="image/jpeg")

    @router.post("/prompt")
    def submit_prompt(body: PromptRequest, run: Annotated[LiveRun, live_run]) -> None:
        run.submit_command(Prompt(body.tick, body.cue, body.interaction))

    @router.post("/turn")
    def turn_camera(body: TurnRequest, run: Annotated[LiveRun, live_run]) -> None:
        run.submit_command(Turn(body.down, body.right))

    @router.post("/hold")
    def hold_item(body: HoldRequest, run: Annotated[LiveRun, live_run]) -> None:
        run.submit_command(Hold(_validate_item(body.item)))

    @router.post("/step")
    def perform_step(body: StepRequest, run: Annotated[LiveRun, live_run]) -> None:
        run.submit_command(Perform(parse_step_form(body.kind, body.fields)))

    @router.post("/approve")
    def approve_step(body: AnswerRequest, run: Annotated[LiveRun, live_run]) -> None:
        run.commands.answer_question(True, body.question_id)

    @router.post("/refuse")
    def refuse_step(body: AnswerRequest, run: Annotated[LiveRun, live_run]) -> None:
        run.commands.answer_question(False, body.question_id)

    @router.post("/{action}")
    def apply_action(
        action: Literal["play", "pause", "take-over", "hand-back", "pace", "flat-out", "stop"],
        run: Annotated[LiveRun, live_run],
    ) -> None:
        match action:
            case "play":
                run.commands.resume()
            case "pause" | "take-over":
                run.commands.pause_run(until_interruptible=action == "take-over")
            case "hand-back":
                run.submit_command(HandBack())
            case "pace" | "flat-out":
                run.commands.set_pacing(action == "pace")
            case "stop":
                run.commands.stop_run()

    return router


async def _stream_updates(socket: WebSocket, publisher: StatePublisher) -> None:
    """Reply to each message with the next frame, if any, and its state. A slow client skips updates."""
    last_update, next_frame_time = StateUpdate(-1, {}, None), 0.0
    while True:
        await socket.receive_text()
        await asyncio.sleep(next_frame_time - time.monotonic())
        # The state is resent after one idle second, which detects a closed connection.
        update = await run_in_threadpool(publisher.wait_for_next_update, last_update, 1.0)
        if update.frame and update.frame is not last_update.frame:
            next_frame_time = time.monotonic() + _MIN_FRAME_INTERVAL
            await socket.send_bytes(await run_in_threadpool(update.frame.encode_jpeg))
        await socket.send_text(json.dumps(update.state))
        last_update = update


def _build_json_response(value: Any) -> Response:
    """Encode `value` as ASCII, since a model's reply or a path may contain lone surrogates."""
    return Response(json.dumps(value), media_type="application/json")


def _build_error_response(request: Request, error: Exception) -> Response:
    cause = str(error)
    if isinstance(error, RequestValidationError):
        cause = "\n".join(f"{detail['loc'][-1]}: {detail['msg']}." for detail in error.errors())
    status = 400 if isinstance(error, InputError | RequestValidationError) else 500
    return JSONResponse({"error": redact_secrets(cause)}, status)
