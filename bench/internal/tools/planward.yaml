tools:
  read:
    description: Make the read of one step, given the tokens of the steps that it needs.
    http: {url: "BASE/read"}
    effect: read
    input: &args
      type: object
      properties:
        run: {type: string}
        step: {type: string}
        after: {type: array, items: {type: string}}
      required: [run, step, after]
    output: &result
      type: object
      properties:
        token: {type: string}
        done: {type: boolean}
      required: [token, done]
  put:
    description: Make the write of one step, given the tokens of the steps that it needs.
    http: {url: "BASE/put"}
    effect: write
    idempotent: true
    input: *args
    output: *result
  pay:
    description: Make the payment of one step, given the tokens of the steps that it needs.
    http: {url: "BASE/pay"}
    effect: write
    input: *args
    output: *result
    reconcile:
      tool: paid
      args: {run: "${args.run}", step: "${args.step}", after: []}
      done_if: result.done
      settles_within: 5s
  paid:
    description: See whether the payment of one step was made.
    http: {url: "BASE/paid"}
    effect: read
    input: *args
    output: *result
