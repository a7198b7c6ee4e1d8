"""Store credit as two Temporal activities, which planward.yaml names as tools."""

import asyncio
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass

from temporalio import activity
from temporalio.exceptions import ApplicationError
from temporalio.worker import Worker

from connection import connect

TASK_QUEUE = "credit"


@dataclass
class Account:
    account: str


@dataclass
class Credit:
    account: str
    cents: int


@dataclass
class Balance:
    account: str
    cents: int


def open_ledger() -> sqlite3.Connection:
    db = sqlite3.connect("credit.db", isolation_level=None)
    db.execute(
        "CREATE TABLE IF NOT EXISTS credits"
        " (key TEXT PRIMARY KEY, account TEXT NOT NULL, cents INTEGER NOT NULL)"
    )
    return db


def balance(db: sqlite3.Connection, account: str) -> Balance:
    (cents,) = db.execute(
        "SELECT coalesce(sum(cents), 0) FROM credits WHERE account = ?", (account,)
    ).fetchone()
    return Balance(account, cents)


@activity.defn
def get_balance(args: Account) -> Balance:
    with closing(open_ledger()) as db:
        return balance(db, args.account)


@activity.defn
def add_credit(args: Credit) -> Balance:
    if args.cents <= 0:
        # The type Refused tells planward that the call surely had no effect.
        raise ApplicationError(
            "cents must be above 0", type="Refused", non_retryable=True
        )
    # The activity's id is the idempotency key, the same on every attempt at one write.
    key = activity.info().activity_id
    with closing(open_ledger()) as db:
        db.execute(
            "INSERT INTO credits VALUES (?, ?, ?) ON CONFLICT (key) DO NOTHING",
            (key, args.account, args.cents),
        )
        return balance(db, args.account)


async def main() -> None:
    threads = 8
    with ThreadPoolExecutor(threads) as executor:
        worker = Worker(
            await connect(),
            task_queue=TASK_QUEUE,
            activities=[get_balance, add_credit],
            activity_executor=executor,
            max_concurrent_activities=threads,
        )
        print(f"Serving tools on the task queue {TASK_QUEUE}.", flush=True)
        await worker.run()


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        asyncio.run(main())
