"""Start, read and approve a planward run. Each command prints the run's status."""

import argparse
import asyncio
import getpass
import json
from pathlib import Path
from typing import Any, NotRequired, TypedDict, cast

import jsonschema
from temporalio.client import Client, WorkflowHandle
from temporalio.exceptions import TemporalError

from connection import connect

SCHEMAS = Path(__file__).resolve().parents[2] / "schemas"
PATIENCE_SECONDS = 120


class Gate(TypedDict):
    version: int
    digest: str


class Status(TypedDict):
    """The part of status.schema.json that this client reads."""

    status: str
    gate: NotRequired[Gate]


Run = WorkflowHandle[Any, Any]


def checked(schema: str, value: object) -> object:
    """Return value, if it fits the published schema of that name."""
    text = (SCHEMAS / f"{schema}.schema.json").read_text(encoding="utf-8")
    jsonschema.validate(value, json.loads(text))
    return value


async def read(run: Run) -> Status:
    return cast(Status, checked("status", await run.query("status")))


async def follow(run: Run) -> Status:
    """Wait until the run has ended, or needs a person."""
    result = asyncio.ensure_future(run.result())
    try:
        while not (await asyncio.wait([result], timeout=0.3))[0]:
            status = await read(run)
            if status["status"] in ("awaiting_approval", "awaiting_answer"):
                return status
        return cast(Status, checked("status", result.result()))
    finally:
        result.cancel()


async def start(client: Client, run_id: str, plan: Path, task_queue: str) -> Status:
    payload = checked("input", {"plan": plan.read_text(encoding="utf-8-sig")})
    run = await client.start_workflow(
        "PlanAndExecute", payload, id=run_id, task_queue=task_queue
    )
    return await follow(run)


async def approve(run: Run, version: int) -> Status:
    """Approve the version that the caller has read. The run refuses any other."""
    payload: dict[str, object] = {"version": version, "by": getpass.getuser()}
    gate = (await read(run)).get("gate")
    if gate is not None and gate["version"] == version:
        payload["digest"] = gate["digest"]
    # Unlike the signal of the same name, the update says why it refuses.
    await run.execute_update("approve", checked("approve", payload))
    return await follow(run)


async def command(args: argparse.Namespace) -> Status:
    client = await connect()
    async with asyncio.timeout(PATIENCE_SECONDS):
        if args.command == "start":
            return await start(client, args.run, args.plan, args.task_queue)
        run = client.get_workflow_handle(args.run)
        if args.command == "approve":
            return await approve(run, args.version)
        return await read(run)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    starting = commands.add_parser("start", help="run a saved plan up to its gate")
    reading = commands.add_parser("status", help="read a run")
    approving = commands.add_parser("approve", help="approve a version, and wait")
    for each in (starting, reading, approving):
        each.add_argument("run", help="the run's id")
    starting.add_argument("plan", type=Path, help="a plan, as YAML or JSON")
    starting.add_argument("--task-queue", default="planward")
    approving.add_argument("version", type=int)
    try:
        print(json.dumps(asyncio.run(command(parser.parse_args())), indent=2))
    except TimeoutError:
        parser.exit(1, "gave up waiting, but the run goes on: is a worker running?\n")
    except jsonschema.ValidationError as error:
        parser.exit(1, f"{error.json_path}: {error.message}\n")
    except (TemporalError, OSError, UnicodeDecodeError) as error:
        parser.exit(1, f"{error.__cause__ or error}\n")


if __name__ == "__main__":
    main()
