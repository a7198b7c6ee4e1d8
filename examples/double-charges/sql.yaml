sql:
  shop:
    url: sqlite:shop.db
    keys_table: planward_keys
    writes:
      refund:
        sql: INSERT INTO refunds (charge_id, amount) VALUES (:charge_id, :amount)
        rows: 1
        summary: Refund ${args.amount} on ${args.charge_id}
