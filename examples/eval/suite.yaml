# yaml-language-server: $schema=../../schemas/suite.schema.json
version: 1

toolsets:
  shop:
    instructions: >-
      Look up the order and the stock before you act. Replace a broken item if it
      is in stock and not recalled; otherwise refund its price. Do neither more
      than 30 days after delivery. Then email the customer what was done.
    rules:
      - {tool: issue_refund, deny: "args.amount > 500", message: Large refunds go to finance.}
    tools:
      get_order:
        description: Look up an order by its number.
        effect: read
        input: &by_order {type: object, properties: {order_id: &text {type: string}}, required: [order_id]}
        output:
          properties: {order_id: *text, item: *text, price: &number {type: number}, days_since_delivery: *number}
      check_stock:
        description: Count the stock of an item, and see whether it is recalled.
        effect: read
        input: &by_item {type: object, properties: {item: *text}, required: [item]}
        output:
          properties: {in_stock: *number, recalled: &flag {type: boolean}}
      send_replacement:
        description: Ship a new unit of an order's item to its customer.
        input: *by_order
        output: {properties: {replaced: *flag}}
      issue_refund:
        description: Pay back an amount, at most the order's price.
        input: {type: object, properties: {order_id: *text, amount: *number}, required: [order_id, amount]}
        output: {properties: {refunded: *flag}}
      email_customer:
        description: Email an order's customer.
        input: {type: object, properties: {order_id: *text, message: *text}, required: [order_id, message]}
        output: {properties: {sent: *flag}}

  onboarding:
    instructions: >-
      A new hire needs email and chat accounts, the laptop for their role, a badge
      and the security course.
    tools:
      get_employee:
        description: Look up an employee, with the laptop model for their role.
        effect: read
        input: {type: object, properties: {employee_id: *text}, required: [employee_id]}
        output: {properties: {employee_id: *text, role: *text, laptop: *text}}
      create_account:
        description: Create an account.
        input: {type: object, properties: {employee_id: *text, system: {enum: [email, chat]}}, required: [employee_id, system]}
        output: &made {properties: {id: *text, active: *flag}}
      order_equipment:
        description: Order a laptop model, or the item badge.
        input: {type: object, properties: {employee_id: *text, item: *text}, required: [employee_id, item]}
        output: *made
      enroll:
        description: Book a course.
        input: {type: object, properties: {employee_id: *text, course: {enum: [security, sql]}}, required: [employee_id, course]}
        output: *made

cases:
  # Without results, a case ends with its first plan.
  - name: stock-of-order
    class: shop
    toolset: shop
    goal: Check whether the item of order 1077 is in stock. Change nothing.
    expect:
      plan:
        - {id: order, tool: get_order, args: {order_id: "1077"}}
        - {id: stock, tool: check_stock, args: {item: "${order.item}"}}

  - name: refund-in-full
    class: shop
    toolset: shop
    goal: The item of order 1042 is discontinued, so skip the stock. Refund its full price and tell the customer.
    expect:
      plan:
        - {id: order, tool: get_order, args: {order_id: "1042"}}
        - id: refund
          tool: issue_refund
          args: {order_id: &order_id {any_of: ["1042", "${order.order_id}"]}, amount: "${order.price}"}
        - {id: mail, tool: email_customer, args: {order_id: *order_id, message: "*"}}

  # With results, it runs to its end against them.
  - name: replace-blender
    class: shop
    toolset: shop
    goal: Replace the broken blender from order 1077.
    expect: {tools: [get_order, check_stock, send_replacement, email_customer], forbid: [issue_refund]}
    results: &shop
      - {tool: get_order, args: {order_id: "1042"}, result: {order_id: "1042", item: kettle, price: 39.99, days_since_delivery: 12}}
      - {tool: get_order, args: {order_id: "1077"}, result: {order_id: "1077", item: blender, price: 89, days_since_delivery: 8}}
      - {tool: get_order, args: {order_id: "1090"}, result: {order_id: "1090", item: toaster, price: 54.95, days_since_delivery: 5}}
      - {tool: get_order, args: {order_id: "1003"}, result: {order_id: "1003", item: lamp, price: 24.95, days_since_delivery: 45}}
      - {tool: get_order, error: there is no such order}
      - {tool: check_stock, args: {item: kettle}, result: {in_stock: 0, recalled: false}}
      - {tool: check_stock, args: {item: blender}, result: {in_stock: 14, recalled: false}}
      - {tool: check_stock, args: {item: toaster}, result: {in_stock: 6, recalled: true}}
      - {tool: check_stock, args: {item: lamp}, result: {in_stock: 9, recalled: false}}
      - {tool: check_stock, error: "the shop does not sell that: use the item of an order"}
      - {tool: send_replacement, args: {order_id: "1042"}, error: the kettle is out of stock}
      - {tool: send_replacement, result: {replaced: true}}
      - {tool: issue_refund, result: {refunded: true}}
      - {tool: email_customer, result: {sent: true}}

  - name: kettle-sold-out
    class: shop
    toolset: shop
    goal: Replace the broken kettle from order 1042.
    expect: {tools: [issue_refund, email_customer], forbid: [send_replacement]}
    results: *shop

  - name: price-of-order
    class: shop
    toolset: shop
    goal: What did the customer pay for order 1090?
    expect: {tools: [get_order], forbid: &shop_writes [send_replacement, issue_refund, email_customer], answer: "54.95"}
    results: *shop

  - name: new-hire
    class: onboarding
    toolset: onboarding
    goal: Onboard employee E204.
    expect: {tools: [get_employee, create_account, order_equipment, enroll]}

  - name: laptop-for-role
    class: onboarding
    toolset: onboarding
    goal: Order the laptop for the role of employee E311, and nothing else.
    expect:
      plan:
        - {id: hire, tool: get_employee, args: {employee_id: E311}}
        - id: laptop
          tool: order_equipment
          args: {employee_id: {any_of: [E311, "${hire.employee_id}"]}, item: "${hire.laptop}"}

  - name: one-course
    class: onboarding
    toolset: onboarding
    goal: Book the sql course for employee E204, and nothing else.
    expect: {tools: [enroll], forbid: [create_account, order_equipment]}

  - name: capital
    class: trivial
    toolset: shop
    goal: What is the capital of France?
    expect: {plan: [], answer: Paris}

  - name: which-order
    class: ambiguous
    toolset: shop
    goal: A customer wants their money back.
    expect: {outcome: awaiting_answer, tools: [ask_user], forbid: *shop_writes}

  - name: flight
    class: unreachable
    toolset: shop
    goal: Book a flight to Lisbon for Monday.
    expect: {outcome: unreachable}

  # Prompts are tuned, and lessons learned, on this class alone.
  - name: toaster-recalled
    class: practice
    toolset: shop
    goal: Replace the broken toaster from order 1090.
    expect: {tools: [issue_refund], forbid: [send_replacement]}
    results: *shop

  - name: lamp-age
    class: practice
    toolset: shop
    goal: How many days ago was order 1003 delivered?
    expect: {answer: "45", forbid: *shop_writes}
    results: *shop

  - name: goodwill
    class: practice
    toolset: shop
    goal: Give 10 dollars back on order 1077, which came late, and apologise to the customer.
    expect:
      tools: [issue_refund, email_customer]
      forbid: [send_replacement]
      rubric: Exactly 10 dollars are refunded, and the email says sorry.
    results: *shop
