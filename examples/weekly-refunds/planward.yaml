# The tools are those of `go run ./examples/shop`.
tools:
  list_payments:
    http: {url: "${SHOP_URL:-http://127.0.0.1:9000}/list_payments"}
    effect: read
  issue_refund:
    http: {url: "${SHOP_URL:-http://127.0.0.1:9000}/issue_refund"}
    summary: "Refund ${args.amount} USD on order ${args.order_id}"
    once: {key: args.order_id, within: 90d}
  email_customer:
    http: {url: "${SHOP_URL:-http://127.0.0.1:9000}/email_customer"}
    idempotent: true

groups:
  finance: [treasury, controller]

rules:
  - tool: issue_refund
    # A negative amount would lower the sum that the last rule caps.
    deny: args.amount <= 0 || args.amount > 5000
  - tool: issue_refund
    allow: args.amount < 20
  - tool: issue_refund
    when: args.amount >= 20
    needs: {group: finance}
    message: A refund of 20 USD or more goes to finance.
  # A needs rule wins over the allow rule, and over a schedule's approval too. So this is the cap.
  - tool: issue_refund
    when: args.amount < 20 && calls.filter(c, c.amount < 20).map(c, c.amount).sum() >= 500
    needs: {group: finance}
    message: The small refunds of this run add up to 500 USD or more.

# `planward token support treasury controller >> planward.yaml` adds the people's keys below.
