# yaml-language-server: $schema=../../schemas/config.schema.json
tools:
  get_balance:
    description: Read an account's store credit.
    effect: read
    activity: {task_queue: credit}
    input:
      type: object
      properties: {account: {type: string}}
      required: [account]
      additionalProperties: false
    output: &balance
      type: object
      properties: {account: {type: string}, cents: {type: integer}}
  add_credit:
    description: Add store credit to an account, and return its balance.
    summary: Credit ${args.cents} cents to ${args.account}
    idempotent: true
    activity: {task_queue: credit}
    input:
      type: object
      properties: {account: {type: string}, cents: {type: integer}}
      required: [account, cents]
      additionalProperties: false
    output: *balance
rules:
  - {tool: add_credit, deny: "args.cents > 10000", message: Credit above 100.00 goes to finance.}
