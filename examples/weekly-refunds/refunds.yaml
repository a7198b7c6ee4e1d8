goal: Refund everybody who was charged twice, and tell them.
steps:
  - id: paid
    tool: list_payments
  - id: repay
    for_each: paid.payments.filter(p, p.charges == 2)
    max_items: 200
    steps:
      - id: refund
        tool: issue_refund
        args: {order_id: "${item.order_id}", amount: "${item.amount}"}
        expect: result.refunded
      - id: mail
        tool: email_customer
        args:
          order_id: "${item.order_id}"
          message: "We charged you twice, and have refunded ${formatted(item.amount, '.2f')} USD."
        # So a customer whose refund is left out is not told of it.
        needs: [refund]
