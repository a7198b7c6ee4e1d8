instructions: >-
  A new hire needs email and chat accounts, the laptop for their role, a badge,
  the security course, and one more course that their manager chooses: sql or
  statistics. The departments do not wait for each other, so mark their writes
  independent. If a laptop is out of stock, order its alternative.

tools:
  get_employee:
    description: "Look up an employee, with their manager and the laptop model for their role."
    http: {url: "BASE/get_employee"}
    effect: read
    input:
      type: object
      properties:
        employee_id: {type: string}
      required: [employee_id]
      additionalProperties: false
    output:
      type: object
      properties:
        employee_id: {type: string}
        role: {type: string}
        manager: {type: string}
        laptop: {type: string}
      required: [employee_id, role, manager, laptop]
      additionalProperties: false

  check_equipment:
    description: "Facilities: count the stock of a laptop model or of badges, and name an alternative."
    http: {url: "BASE/check_equipment"}
    effect: read
    input:
      type: object
      properties:
        item: {type: string}
      required: [item]
      additionalProperties: false
    output:
      type: object
      properties:
        item: {type: string}
        in_stock: {type: integer}
        alternative: {type: string}
      required: [item, in_stock, alternative]
      additionalProperties: false

  create_account:
    description: "IT: create an account."
    http: {url: "BASE/create_account"}
    effect: write
    idempotent: true
    input:
      type: object
      properties:
        employee_id: {type: string}
        system: {type: string, enum: [email, chat]}
      required: [employee_id, system]
      additionalProperties: false
    output:
      type: object
      properties:
        id: {type: string}
        active: {type: boolean}
      required: [id, active]
      additionalProperties: false
    undo: {tool: close_account, args: {id: "${result.id}"}}

  order_equipment:
    description: "Facilities: order a laptop model, or the item badge."
    http: {url: "BASE/order_equipment"}
    effect: write
    idempotent: true
    input:
      type: object
      properties:
        employee_id: {type: string}
        item: {type: string}
      required: [employee_id, item]
      additionalProperties: false
    output:
      type: object
      properties:
        id: {type: string}
        active: {type: boolean}
      required: [id, active]
      additionalProperties: false
    undo: {tool: cancel_order, args: {id: "${result.id}"}}

  enroll:
    description: "Training: book a course."
    http: {url: "BASE/enroll"}
    effect: write
    idempotent: true
    input:
      type: object
      properties:
        employee_id: {type: string}
        course: {type: string, enum: [security, sql, statistics]}
      required: [employee_id, course]
      additionalProperties: false
    output:
      type: object
      properties:
        id: {type: string}
        active: {type: boolean}
      required: [id, active]
      additionalProperties: false
    undo: {tool: withdraw, args: {id: "${result.id}"}}

  close_account:
    description: "IT: close an account."
    http: {url: "BASE/close_account"}
    effect: write
    idempotent: true
    input:
      type: object
      properties:
        id: {type: string}
      required: [id]
      additionalProperties: false
    output:
      type: object
      properties:
        id: {type: string}
        active: {type: boolean}
      required: [id, active]
      additionalProperties: false

  cancel_order:
    description: "Facilities: cancel an order."
    http: {url: "BASE/cancel_order"}
    effect: write
    idempotent: true
    input:
      type: object
      properties:
        id: {type: string}
      required: [id]
      additionalProperties: false
    output:
      type: object
      properties:
        id: {type: string}
        active: {type: boolean}
      required: [id, active]
      additionalProperties: false

  withdraw:
    description: "Training: cancel an enrollment."
    http: {url: "BASE/withdraw"}
    effect: write
    idempotent: true
    input:
      type: object
      properties:
        id: {type: string}
      required: [id]
      additionalProperties: false
    output:
      type: object
      properties:
        id: {type: string}
        active: {type: boolean}
      required: [id, active]
      additionalProperties: false
