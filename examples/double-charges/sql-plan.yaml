goal: Refund everybody who was charged twice last month.
steps:
  - id: extra
    tool: shop_query
    args:
      params: {month: "${month(run.started_at.addMonths(-1))}"}
      sql: >
        SELECT id, amount FROM (
          SELECT *, row_number() OVER (PARTITION BY order_id, amount ORDER BY id) AS nth
          FROM charges WHERE substr(created, 1, 7) = :month)
        WHERE nth > 1 AND id NOT IN (SELECT charge_id FROM refunds) ORDER BY id
  - id: refunds
    for_each: extra.rows
    max_items: 200
    tool: shop_refund
    args: {charge_id: "${item.id}", amount: "${item.amount}"}
answer: Refunded ${size(extra.rows)} charges, ${extra.rows.map(c, c.amount).sum()} in all.
