"""Runs scripts with CPython, on the tools of shop_test.go, and prints what each did.

It reads {"orders": [...], "stock": {...}, "scripts": [...]} from stdin.
"""

import json
import sys


class Record(dict):
    """A dict whose keys are also attributes, as a tool's result is to a script."""

    def __getattr__(self, name):
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


class Stop(Exception):
    pass


def wrap(value):
    return json.loads(json.dumps(value), object_hook=Record)


def run(source, orders, stock):
    stock = dict(stock)
    writes, lines, gaps = [], [], []

    def write(tool, **args):
        call = {"tool": tool, "args": wrap(args)}
        if call in writes:
            raise Stop("repeat")
        writes.append(call)
        return wrap({"id": f"W{len(writes)}", "ok": len(writes) % 3 != 0})

    def get_order(order_id):
        for order in orders:
            if order["id"] == order_id:
                return wrap(order)
        raise Stop("partial")

    def restock(site, item):
        result = write("restock", site=site, item=item)
        stock[item] = stock.get(item, 0) + 2
        return result

    def stop(how):
        def end(_reason):
            raise Stop(how)

        return end

    names = {
        "get_order": get_order,
        "list_orders": lambda: wrap({"orders": orders}),
        "check_stock": lambda item: wrap(
            {"in_stock": stock.get(item, 0), "recalled": len(item) == 7}
        ),
        "restock": restock,
        "refund": lambda site, order_id, amount: write(
            "refund", site=site, order_id=order_id, amount=amount
        ),
        "send": lambda site, text: write("send", site=site, text=text),
        "record": lambda site, value: write("record", site=site, value=value),
        "answer": lines.append,
        "gap": gaps.append,
        "decline": stop("declined"),
        "unreachable": stop("unreachable"),
        "exit": lambda: stop("exit")(None),
    }
    ending = "exit"
    try:
        exec(source, names)  # noqa: S102 Running the test's own scripts is this program's job.
    except Stop as stopped:
        ending = str(stopped)
    except AssertionError:
        ending = "partial"
    except Exception as error:  # noqa: BLE001 Any error is a result to compare.
        ending = f"error: {error!r}"
    answer = "\n".join(lines) if ending == "exit" else ""
    if ending == "exit":
        ending = "partial" if gaps else "completed"
    return {"writes": writes, "ending": ending, "answer": answer}


given = json.load(sys.stdin)
json.dump(
    [run(source, given["orders"], given["stock"]) for source in given["scripts"]],
    sys.stdout,
)
