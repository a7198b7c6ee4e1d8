# yaml-language-server: $schema=../../schemas/config.schema.json
instructions: |
  Identify the customer first, by email or by name and zip code, and touch only their records.
  Read an order before you change it, and put all of its item changes in one call.
  Change an order's address or payment before its items, since changing the items locks it.

# A rule sees only a call's arguments. The shop refuses what depends on its records.
rules:
  - tool: cancel_pending_order
    deny: '!(args.reason in ["no longer needed", "ordered by mistake"])'
    message: A cancellation needs one of two reasons, "no longer needed" or "ordered by mistake".

  - &paired
    tool: modify_pending_order_items
    deny: size(args.item_ids) != size(args.new_item_ids)
    message: Items are swapped one for one, never added or dropped.
  - {<<: *paired, tool: exchange_delivered_order_items}

  - &different
    tool: modify_pending_order_items
    deny: args.item_ids.exists(i, id, i < size(args.new_item_ids) && args.new_item_ids[i] == id)
    message: An item cannot be swapped for the same variant.
  - {<<: *different, tool: exchange_delivered_order_items}

  - &method
    tool: modify_pending_order_payment
    deny: '!args.payment_method_id.matches("^(gift_card|paypal|credit_card)_[0-9]+$")'
    message: Money moves through exactly one saved gift card, PayPal account or credit card.
  - {<<: *method, tool: modify_pending_order_items}
  - {<<: *method, tool: return_delivered_order_items}
  - {<<: *method, tool: exchange_delivered_order_items}

tools:
  find_user_id_by_email:
    description: Identify a customer by email address. Returns user_id.
    effect: read
    http: {url: "${RETAIL_URL:-http://127.0.0.1:9100}/find_user_id_by_email"}
    input:
      type: object
      properties: {email: {type: string}}
      required: [email]
      additionalProperties: false
  find_user_id_by_name_zip:
    description: Identify a customer by name and zip code. Returns user_id.
    effect: read
    http: {url: "${RETAIL_URL:-http://127.0.0.1:9100}/find_user_id_by_name_zip"}
    input:
      type: object
      properties:
        first_name: {type: string}
        last_name: {type: string}
        zip: {type: string}
      required: [first_name, last_name, zip]
      additionalProperties: false
  get_user_details:
    description: A customer's name, address, email, payment_methods and orders.
    effect: read
    http: {url: "${RETAIL_URL:-http://127.0.0.1:9100}/get_user_details"}
    input:
      type: object
      properties: {user_id: {type: string}}
      required: [user_id]
      additionalProperties: false
  get_order_details:
    description: An order's user_id, status, address, items and payment_history. Its id starts with '#W'.
    effect: read
    http: {url: "${RETAIL_URL:-http://127.0.0.1:9100}/get_order_details"}
    input:
      type: object
      properties: {order_id: {type: string}}
      required: [order_id]
      additionalProperties: false
  get_product_details:
    description: A product's variants by item id, each with options, price and available.
    effect: read
    http: {url: "${RETAIL_URL:-http://127.0.0.1:9100}/get_product_details"}
    input:
      type: object
      properties: {product_id: {type: string}}
      required: [product_id]
      additionalProperties: false
  list_products:
    description: The product ids, by product name.
    effect: read
    http: {url: "${RETAIL_URL:-http://127.0.0.1:9100}/list_products"}
  calculate:
    description: Work out numbers joined by + - * / and parentheses. Returns value.
    effect: read
    http: {url: "${RETAIL_URL:-http://127.0.0.1:9100}/calculate"}
    input:
      type: object
      properties: {expression: {type: string}}
      required: [expression]
      additionalProperties: false
  cancel_pending_order:
    description: Cancel a pending order and refund it. The reason is "no longer needed" or "ordered by mistake".
    idempotent: true
    http: {url: "${RETAIL_URL:-http://127.0.0.1:9100}/cancel_pending_order"}
    input:
      type: object
      properties: {order_id: {type: string}, reason: {type: string}}
      required: [order_id, reason]
      additionalProperties: false
  modify_pending_order_address:
    description: Send a pending order to another address.
    idempotent: true
    http: {url: "${RETAIL_URL:-http://127.0.0.1:9100}/modify_pending_order_address"}
    input:
      type: object
      properties:
        order_id: {type: string}
        address1: {type: string}
        address2: {type: string}
        city: {type: string}
        state: {type: string}
        country: {type: string}
        zip: {type: string}
      required: [order_id, address1, address2, city, state, country, zip]
      additionalProperties: false
  modify_pending_order_payment:
    description: Pay for a pending order with another of the customer's methods, and refund the old one.
    idempotent: true
    http: {url: "${RETAIL_URL:-http://127.0.0.1:9100}/modify_pending_order_payment"}
    input:
      type: object
      properties: {order_id: {type: string}, payment_method_id: {type: string}}
      required: [order_id, payment_method_id]
      additionalProperties: false
  modify_pending_order_items:
    description: Swap items of a pending order for other variants, and settle the difference. It locks the order.
    idempotent: true
    http: {url: "${RETAIL_URL:-http://127.0.0.1:9100}/modify_pending_order_items"}
    input:
      type: object
      properties:
        order_id: {type: string}
        item_ids: &items {type: array, items: {type: string}, minItems: 1}
        new_item_ids: *items
        payment_method_id: {type: string}
      required: [order_id, item_ids, new_item_ids, payment_method_id]
      additionalProperties: false
  return_delivered_order_items:
    description: Open the one return of a delivered order. The refund goes to the method that paid, or a gift card.
    idempotent: true
    http: {url: "${RETAIL_URL:-http://127.0.0.1:9100}/return_delivered_order_items"}
    input:
      type: object
      properties:
        order_id: {type: string}
        item_ids: *items
        payment_method_id: {type: string}
      required: [order_id, item_ids, payment_method_id]
      additionalProperties: false
  exchange_delivered_order_items:
    description: Open the one exchange of a delivered order, for other variants of the same products.
    idempotent: true
    http: {url: "${RETAIL_URL:-http://127.0.0.1:9100}/exchange_delivered_order_items"}
    input:
      type: object
      properties:
        order_id: {type: string}
        item_ids: *items
        new_item_ids: *items
        payment_method_id: {type: string}
      required: [order_id, item_ids, new_item_ids, payment_method_id]
      additionalProperties: false
  modify_user_address:
    description: Change the address on a customer's profile. Orders keep theirs.
    idempotent: true
    http: {url: "${RETAIL_URL:-http://127.0.0.1:9100}/modify_user_address"}
    input:
      type: object
      properties:
        user_id: {type: string}
        address1: {type: string}
        address2: {type: string}
        city: {type: string}
        state: {type: string}
        country: {type: string}
        zip: {type: string}
      required: [user_id, address1, address2, city, state, country, zip]
      additionalProperties: false
  transfer_to_human_agents:
    description: Hand the case to a person, when no other tool can serve it.
    idempotent: true
    http: {url: "${RETAIL_URL:-http://127.0.0.1:9100}/transfer_to_human_agents"}
    input:
      type: object
      properties: {summary: {type: string}}
      required: [summary]
      additionalProperties: false
