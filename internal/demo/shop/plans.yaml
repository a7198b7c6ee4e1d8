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

charged_twice:
  claims:
    - {id: repaid, text: Everybody who was charged twice has been refunded and told}
  steps:
    - id: paid
      title: List the recent payments
      tool: list_payments
    - id: twice
      title: Pick those that were charged twice
      value: paid.payments.filter(p, p.charges == 2)
    - id: repay
      title: Refund each customer, and tell them
      for_each: twice
      max_items: 20
      supports: [repaid]
      steps:
        - id: refund
          title: Refund the second charge
          tool: issue_refund
          args: {order_id: "${item.order_id}", amount: "${item.amount}"}
          expect: result.refunded
        - id: mail
          title: Tell the customer
          tool: email_customer
          args:
            order_id: "${item.order_id}"
            message: "We charged you twice, and have refunded ${formatted(item.amount, '.2f')} USD."
          # So a customer whose refund is left out is not told of it.
          needs: [refund]
          expect: result.sent
  answer: "Refunded ${size(twice)} customers, ${formatted(twice.map(p, p.amount).sum(), '.2f')} USD in all, and told each of them."
