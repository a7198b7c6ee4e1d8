goal: Refund everybody who was charged twice last month.
steps:
  - {id: last_month, value: "month(run.started_at.addMonths(-1))"}
  - {id: charges, tool: list_charges}
  - id: extra
    value: >
      charges.filter(c, month(c.created) == last_month)
      .groupBy(c, [c.order_id, c.amount])
      .map(g, g.items.slice(1, size(g.items))).flatten()
      .filter(c, !c.refunded)
  - id: refunds
    for_each: extra
    max_items: 200
    tool: issue_refund
    args: {charge_id: "${item.id}", amount: "${item.amount}"}
answer: Refunded ${size(extra)} charges, ${extra.map(c, c.amount).sum()} in all.
