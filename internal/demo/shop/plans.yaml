# ORDER stands for the number in the goal. A write that is settled by its
# reconcile read gets the order as its result, so the plans use only those
# fields of a write's result that the order has too.
replace:
  claims: &claims
    - {id: remedied, text: The customer gets a working item or their money back}
    - {id: told, text: The customer has been told what happens next}
  steps:
    - &order
      id: order
      title: Look up order ORDER
      tool: get_order
      args: {order_id: "ORDER"}
      expect: result.days_since_delivery <= 30
    - &policy
      id: policy
      title: Read the returns policy
      tool: get_policy
      expect: result.return_days >= 30
    - id: stock
      title: Check the stock
      tool: check_stock
      args: {item: "${order.item}"}
      expect: result.in_stock > 0
    - id: ship
      title: Ship a replacement
      why: It broke within the returns period.
      tool: send_replacement
      args: {order_id: "ORDER"}
      require: stock.in_stock > 0
      expect: result.replaced
      supports: [remedied]
    - id: mail
      title: Tell the customer
      tool: email_customer
      args: {order_id: "ORDER", message: "Your new ${order.item} has shipped."}
      expect: result.sent
      supports: [told]
  answer: "A new ${order.item} has shipped, and the customer has been told."

refund:
  claims: *claims
  steps:
    - *order
    - *policy
    - &refund
      id: refund
      title: Refund the order
      why: It broke within the returns period, and will not be replaced.
      tool: issue_refund
      args: {order_id: "ORDER", amount: "${order.price}"}
      expect: result.refunded
      supports: [remedied]
    - id: mail
      title: Tell the customer
      tool: email_customer
      args: {order_id: "ORDER", message: "We have refunded the ${order.price} USD that you paid for your ${order.item}."}
      expect: result.sent
      supports: [told]
  answer: "The customer was refunded ${order.price} USD for the ${order.item}, and has been told."

sold_out:
  claims: *claims
  steps:
    - *policy
    - *refund
    - id: mail
      title: Tell the customer
      tool: email_customer
      args:
        order_id: "ORDER"
        message: "The ${order.item} is out of stock for ${stock.restock_days} days, so we have refunded your ${order.price} USD."
      expect: result.sent
      supports: [told]
  answer: "The ${order.item} is out of stock for ${stock.restock_days} days, so the customer was refunded ${order.price} USD and told why."

recalled:
  claims: *claims
  steps:
    - *policy
    - *refund
    - id: mail
      title: Warn the customer of the recall
      tool: email_customer
      args:
        order_id: "ORDER"
        message: "This ${order.item} has been recalled: please stop using it. We have refunded your ${order.price} USD."
      expect: result.sent
      supports: [told]
  answer: "The ${order.item} has been recalled, so the customer was refunded ${order.price} USD and warned not to use it."
