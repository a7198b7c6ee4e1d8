"""The benchmarks' LangGraph side.

It serves POST /run on a free port, and answers with the seconds that the job took.
Imports, and building the graph or the agent, are not counted. Every form is async,
keeps its checkpoints in SQLite and runs with durability="sync".
"""

import asyncio
import contextlib
import operator
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, Any, NotRequired, TypedDict

import aiohttp
from aiohttp import web
from langchain.agents import create_agent
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import StructuredTool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.func import entrypoint, task
from langgraph.graph import START, StateGraph
from langgraph.pregel import Pregel
from pydantic import SecretStr


class Step(TypedDict):
    id: str
    tool: str
    needs: NotRequired[list[str]]


class Job(TypedDict):
    run: str
    steps: list[Step]


class Offer(TypedDict):
    name: str
    description: str
    input: dict[str, Any]


class Request(TypedDict):
    form: str
    job: Job
    tools: str
    model: str
    goal: str
    instructions: str
    offers: list[Offer]


class State(TypedDict):
    tokens: Annotated[dict[str, str], operator.or_]


# A graph, and its input.
Ready = tuple[Pregel[Any, Any, Any, Any], Any]


@dataclass
class Run:
    request: Request
    http: aiohttp.ClientSession
    saver: AsyncSqliteSaver

    async def post(self, tool: str, args: dict[str, Any], key: str = "") -> Any:
        url = f"{self.request['tools']}/{tool}"
        headers = {"Idempotency-Key": key} if key else {}
        async with self.http.post(url, json=args, headers=headers) as response:
            response.raise_for_status()
            return await response.json()

    async def call(self, step: Step, after: list[str]) -> str:
        run = self.request["job"]["run"]
        args = {"run": run, "step": step["id"], "after": after}
        result = await self.post(step["tool"], args, f"{run}-{step['id']}")
        return str(result["token"])

    def state_graph(self) -> Ready:
        """A node a step, with the job's own edges. It runs in supersteps."""

        def node(step: Step) -> Any:
            async def run(state: State) -> State:
                after = [state["tokens"][need] for need in step.get("needs", [])]
                return {"tokens": {step["id"]: await self.call(step, after)}}

            return run

        graph = StateGraph(State)
        for step in self.request["job"]["steps"]:
            graph.add_node(step["id"], node(step))
            # An edge from a list waits for all of it.
            needs = step.get("needs", [START])
            graph.add_edge(needs if len(needs) > 1 else needs[0], step["id"])
        return graph.compile(checkpointer=self.saver), {"tokens": {}}

    def functional(self) -> Ready:
        """A task a step, with no supersteps between them.

        A resume matches tasks to their saved results by the order of the calls. So
        all are called at the start, and each waits for the ones that it needs.
        """
        ends: dict[str, Awaitable[str]] = {}

        @task
        async def run(step: Step) -> str:
            after = [await ends[need] for need in step.get("needs", [])]
            return await self.call(step, after)

        @entrypoint(checkpointer=self.saver)
        async def job(steps: list[Step]) -> list[str]:
            for step in steps:
                ends[step["id"]] = run(step)
            return await asyncio.gather(*ends.values())

        return job, self.request["job"]["steps"]

    def react(self) -> Ready:
        """The prebuilt agent. The script decides how many calls a turn makes."""

        def tool(offer: Offer) -> StructuredTool:
            async def run(**args: Any) -> Any:
                return await self.post(offer["name"], args)

            return StructuredTool(
                name=offer["name"],
                description=offer["description"],
                args_schema=offer["input"],
                coroutine=run,
            )

        agent = create_agent(
            ChatOpenAI(
                model="scripted",
                base_url=self.request["model"],
                api_key=SecretStr("none"),
            ),
            [tool(offer) for offer in self.request["offers"]],
            system_prompt=self.request["instructions"] or None,
            checkpointer=self.saver,
        )
        return agent, {"messages": [("user", self.request["goal"])]}

    async def seconds(self) -> float:
        forms: dict[str, Callable[[], Ready]] = {
            "state-graph": self.state_graph,
            "functional": self.functional,
            "react": self.react,
        }
        graph, start = forms[self.request["form"]]()
        config: RunnableConfig = {
            "configurable": {"thread_id": self.request["job"]["run"]},
            "recursion_limit": 10_000,
        }
        began = time.perf_counter()
        await graph.ainvoke(start, config, durability="sync")
        return time.perf_counter() - began


async def serve() -> None:
    async with (
        aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http,
        AsyncSqliteSaver.from_conn_string("checkpoints.db") as saver,
    ):
        await saver.setup()

        async def handle(request: web.Request) -> web.Response:
            run = Run(await request.json(), http, saver)
            return web.json_response(await run.seconds())

        app = web.Application()
        app.router.add_post("/run", handle)
        runner = web.AppRunner(app)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        print(f"Listening on http://127.0.0.1:{runner.addresses[0][1]}", flush=True)
        await asyncio.Event().wait()


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(serve())
