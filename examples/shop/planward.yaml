# The tools of `go run ./examples/shop`, as its --print-config writes them.

# This is no model: its replies are scripted, and cover only the example's goals.
# For a real one, give its base_url and name, and add api_key: ${OPENAI_API_KEY}
models:
  default:
    base_url: "${SHOP_URL:-http://127.0.0.1:9000}/v1"
    name: scripted

instructions: >-
  Look up the order, the returns policy and the stock before you act. Replace a
  broken item if it is in stock and not recalled; otherwise refund its price.
  Do neither after the returns period. If an order was charged twice, refund
  one charge. Then email the customer what was done.

rules:
  - {tool: issue_refund, deny: "args.amount > 500", message: Large refunds go to finance.}

tools:
  get_order:
    description: Look up an order by its number.
    http: {url: "${SHOP_URL:-http://127.0.0.1:9000}/get_order"}
    effect: read
    input:
      type: object
      properties:
        order_id: {type: string}
      required: [order_id]
      additionalProperties: false
    output:
      type: object
      properties:
        order_id: {type: string}
        item: {type: string}
        price: {type: number}
        customer: {type: string}
        days_since_delivery: {type: integer}
        refunded: {type: boolean}
        replaced: {type: boolean}
      required: [order_id, item, price, customer, days_since_delivery, refunded, replaced]
      additionalProperties: false

  get_policy:
    description: Read the returns policy.
    http: {url: "${SHOP_URL:-http://127.0.0.1:9000}/get_policy"}
    effect: read
    input: {type: object, properties: {}, additionalProperties: false}
    output:
      type: object
      properties:
        return_days: {type: integer}
        text: {type: string}
      required: [return_days, text]
      additionalProperties: false

  check_stock:
    description: Count the stock of an order's item, and see whether it is recalled.
    http: {url: "${SHOP_URL:-http://127.0.0.1:9000}/check_stock"}
    effect: read
    input:
      type: object
      properties:
        item: {type: string}
      required: [item]
      additionalProperties: false
    output:
      type: object
      properties:
        item: {type: string}
        in_stock: {type: integer}
        restock_days: {type: integer}
        recalled: {type: boolean}
      required: [item, in_stock, restock_days, recalled]
      additionalProperties: false

  list_payments:
    description: List the recent payments, and how often each was charged. It does not show refunds.
    http: {url: "${SHOP_URL:-http://127.0.0.1:9000}/list_payments"}
    effect: read
    input: {type: object, properties: {}, additionalProperties: false}
    output:
      type: object
      properties:
        payments:
          type: array
          items:
            type: object
            properties:
              order_id: {type: string}
              customer: {type: string}
              amount: {type: number}
              charges: {type: integer}
            required: [order_id, customer, amount, charges]
            additionalProperties: false
      required: [payments]
      additionalProperties: false

  send_replacement:
    description: Ship a new unit of an order's item to its customer.
    summary: "Ship a replacement for order ${args.order_id}"
    http: {url: "${SHOP_URL:-http://127.0.0.1:9000}/send_replacement"}
    effect: write
    input:
      type: object
      properties:
        order_id: {type: string}
      required: [order_id]
      additionalProperties: false
    output:
      type: object
      properties:
        replaced: {type: boolean}
        status: {type: string, enum: [shipped]}
        shipment_id: {type: string}
      required: [replaced, status, shipment_id]
      additionalProperties: false
    reconcile:
      tool: get_order
      args: {order_id: "${args.order_id}"}
      done_if: result.replaced
      settles_within: 5s
    undo: {tool: cancel_replacement, args: {order_id: "${args.order_id}"}}

  cancel_replacement:
    description: Call back the replacement that was shipped for an order.
    summary: "Call back the replacement for order ${args.order_id}"
    http: {url: "${SHOP_URL:-http://127.0.0.1:9000}/cancel_replacement"}
    effect: write
    input:
      type: object
      properties:
        order_id: {type: string}
      required: [order_id]
      additionalProperties: false
    output:
      type: object
      properties:
        replaced: {type: boolean}
      required: [replaced]
      additionalProperties: false

  issue_refund:
    description: Pay back an amount, at most the order's price.
    summary: "Refund ${args.amount} USD on order ${args.order_id}"
    http: {url: "${SHOP_URL:-http://127.0.0.1:9000}/issue_refund"}
    effect: write
    # Sent twice, it pays twice. So after a crash the order is read to see whether it was paid.
    idempotent: false
    # A second refund of an order, by any run, waits for a person who is shown the first.
    once: {key: args.order_id, within: 90d}
    input:
      type: object
      properties:
        order_id: {type: string}
        amount: {type: number}
      required: [order_id, amount]
      additionalProperties: false
    output:
      type: object
      properties:
        refunded: {type: boolean}
        amount: {type: number}
        refund_id: {type: string}
      required: [refunded, amount, refund_id]
      additionalProperties: false
    reconcile:
      tool: get_order
      args: {order_id: "${args.order_id}"}
      done_if: result.refunded
      settles_within: 5s

  email_customer:
    description: Email an order's customer.
    http: {url: "${SHOP_URL:-http://127.0.0.1:9000}/email_customer"}
    effect: write
    # It honours Idempotency-Key, so it is safe to send again.
    idempotent: true
    input:
      type: object
      properties:
        order_id: {type: string}
        message: {type: string}
      required: [order_id, message]
      additionalProperties: false
    output:
      type: object
      properties:
        sent: {type: boolean}
        to: {type: string}
      required: [sent, to]
      additionalProperties: false
