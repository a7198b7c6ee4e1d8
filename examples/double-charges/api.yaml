tools:
  list_charges:
    effect: read
    http: {method: GET, url: "${SHOP_URL:-http://127.0.0.1:9000}/charges"}
    pages: {next: result.next_cursor, arg: cursor, items: result.data, max: 100}
  issue_refund:
    http: {url: "${SHOP_URL:-http://127.0.0.1:9000}/refunds"}
    summary: Refund ${args.amount} on ${args.charge_id}
