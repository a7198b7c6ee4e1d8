# yaml-language-server: $schema=../../plan/plan.schema.json
goal: Cancel a customer's pending order.
vars:
  email: {description: The customer's email address}
  order: {description: The order's id}
  reason: no longer needed
claims:
  - {id: refunded, text: The order is cancelled and refunded}
steps:
  - id: customer
    tool: find_user_id_by_email
    args: {email: "${vars.email}"}
  - id: order
    tool: get_order_details
    args: {order_id: "${vars.order}"}
    expect: result.user_id == customer.user_id
  - id: cancel
    tool: cancel_pending_order
    args: {order_id: "${vars.order}", reason: "${vars.reason}"}
    require: order.status == "pending"
    expect: result.status == "cancelled"
    supports: [refunded]
answer: Order ${cancel.order_id} is ${cancel.status}.
