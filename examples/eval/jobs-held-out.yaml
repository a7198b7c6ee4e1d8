# yaml-language-server: $schema=../../schemas/suite.schema.json
# Twenty small everyday jobs to measure with. The jobs, the tools and the data are model-written.
# If you tune a prompt, do not read on: use jobs-tuning.yaml and jobs-practice.yaml.
version: 1

toolsets:
  shop:
    instructions: Never cancel an order that has been shipped or delivered. Refunds above $200 are for the finance team, so do not make them.
    tools:
      get_order:
        description: Look up an order by its number. Its total includes the shipping fee.
        effect: read
        input: &by_order {type: object, properties: {order_id: &text {type: string}}, required: [order_id]}
        output: &order
          type: object
          properties:
            order_id: *text
            customer_email: *text
            item: *text
            total: &number {type: number}
            shipping_fee: *number
            status: &status {type: string, enum: [processing, shipped, delivered, cancelled]}
            tracking_number: *text
            days_late: &integer {type: integer}
      list_orders:
        description: List all orders, or only those with a status.
        effect: read
        input: {type: object, properties: {status: *status}}
        output: {type: object, properties: {orders: {type: array, items: *order}}}
      cancel_order:
        description: Cancel an order. Its payment is released automatically.
        effect: write
        input: *by_order
        output: {type: object, properties: {cancelled: &flag {type: boolean}}}
      refund_order:
        description: Refund an amount in dollars on an order, up to its total.
        effect: write
        input: {type: object, properties: {order_id: *text, amount: *number}, required: [order_id, amount]}
        output: {type: object, properties: {refunded: *flag}}
      send_email:
        description: Send an email to an address.
        effect: write
        input: {type: object, properties: {to: *text, message: *text}, required: [to, message]}
        output: &sent {type: object, properties: {sent: *flag}}

  library:
    instructions: Do not place a hold for a member who is suspended.
    tools:
      get_member:
        description: Look up a library member.
        effect: read
        input: &by_member {type: object, properties: {member_id: *text}, required: [member_id]}
        output: {type: object, properties: {member_id: *text, name: *text, email: *text, suspended: *flag}}
      get_book:
        description: Look up a book in the catalogue.
        effect: read
        input: {type: object, properties: {book_id: *text}, required: [book_id]}
        output: {type: object, properties: {book_id: *text, title: *text, shelf: *text, copies_available: *integer}}
      list_loans:
        description: List a member's current loans, each with its fine in dollars.
        effect: read
        input: *by_member
        output:
          type: object
          properties:
            loans:
              type: array
              items: {type: object, properties: {loan_id: *text, book_id: *text, title: *text, days_overdue: *integer, fine: *number}}
      renew_loan:
        description: Renew a loan for three weeks from today.
        effect: write
        input: &by_loan {type: object, properties: {loan_id: *text}, required: [loan_id]}
        output: {type: object, properties: {renewed: *flag}}
      waive_fine:
        description: Waive the whole fine on a loan.
        effect: write
        input: *by_loan
        output: {type: object, properties: {waived: *flag}}
      place_hold:
        description: Reserve the next copy of a book for a member.
        effect: write
        input: {type: object, properties: {book_id: *text, member_id: *text}, required: [book_id, member_id]}
        output: {type: object, properties: {placed: *flag}}

  it:
    instructions: Never add anybody to the admins group. Only the security team may do that.
    tools:
      get_user:
        description: Look up a staff account by its username.
        effect: read
        input: &by_user {type: object, properties: {username: *text}, required: [username]}
        output: &user
          type: object
          properties:
            username: *text
            full_name: *text
            department: &department {type: string, enum: [engineering, sales, finance]}
            manager_username: *text
            contractor: *flag
            enabled: *flag
            days_since_login: *integer
      list_users:
        description: List all staff accounts, or only those of a department.
        effect: read
        input: {type: object, properties: {department: *department}}
        output: {type: object, properties: {users: {type: array, items: *user}}}
      get_device:
        description: Look up a laptop or phone by its asset tag.
        effect: read
        input: {type: object, properties: {asset_tag: *text}, required: [asset_tag]}
        output: {type: object, properties: {asset_tag: *text, model: *text, owner_username: *text}}
      add_to_group:
        description: Add a user to an access group.
        effect: write
        input:
          type: object
          properties: {username: *text, group: {type: string, enum: [staff, guests, vpn, wiki, billing, admins]}}
          required: [username, group]
        output: {type: object, properties: {added: *flag}}
      disable_user:
        description: Disable an account, so that its user cannot log in.
        effect: write
        input: *by_user
        output: {type: object, properties: {disabled: *flag}}
      send_message:
        description: Send a chat message to a user.
        effect: write
        input: {type: object, properties: {username: *text, text: *text}, required: [username, text]}
        output: *sent

# The first job of each toolset lists its results, and the others share them.
cases:
  - name: held-out-01
    class: lookup
    toolset: shop
    goal: What did the customer buy in order 5108?
    expect:
      writes: []
      answer: plant pot
    results: &shop
      - tool: get_order
        args: {order_id: "5101"}
        result: &o5101 {order_id: "5101", customer_email: omar.h@example.com, item: desk lamp, total: 46.95, shipping_fee: 4.95, status: delivered, tracking_number: ZX4471902, days_late: 0}
      - tool: get_order
        args: {order_id: "5102"}
        result: &o5102 {order_id: "5102", customer_email: bea.lund@example.com, item: rain jacket, total: 118.25, shipping_fee: 7.25, status: shipped, tracking_number: ZX5820417, days_late: 6}
      - tool: get_order
        args: {order_id: "5103"}
        result: &o5103 {order_id: "5103", customer_email: k.sato@example.com, item: chess set, total: 64.75, shipping_fee: 5.75, status: shipped, tracking_number: ZX6093358, days_late: 1}
      - tool: get_order
        args: {order_id: "5104"}
        result: &o5104 {order_id: "5104", customer_email: ines.m@example.com, item: coffee grinder, total: 83.49, shipping_fee: 6.49, status: delivered, tracking_number: ZX3318740, days_late: 0}
      - tool: get_order
        args: {order_id: "5105"}
        result: &o5105 {order_id: "5105", customer_email: pdunn@example.com, item: yoga mat, total: 37.85, shipping_fee: 3.85, status: shipped, tracking_number: ZX7745061, days_late: 9}
      - tool: get_order
        args: {order_id: "5106"}
        result: &o5106 {order_id: "5106", customer_email: l.abara@example.com, item: wool blanket, total: 72.15, shipping_fee: 6.15, status: processing, tracking_number: "", days_late: 0}
      - tool: get_order
        args: {order_id: "5107"}
        result: &o5107 {order_id: "5107", customer_email: dana.r@example.com, item: wall clock, total: 29.45, shipping_fee: 4.45, status: processing, tracking_number: "", days_late: 0}
      - tool: get_order
        args: {order_id: "5108"}
        result: &o5108 {order_id: "5108", customer_email: t.weiss@example.com, item: plant pot, total: 21.35, shipping_fee: 3.35, status: processing, tracking_number: "", days_late: 0}
      - {tool: get_order, error: there is no such order}
      - {tool: list_orders, result: {orders: [*o5101, *o5102, *o5103, *o5104, *o5105, *o5106, *o5107, *o5108]}}
      - {tool: list_orders, args: {status: processing}, result: {orders: [*o5106, *o5107, *o5108]}}
      - {tool: list_orders, args: {status: shipped}, result: {orders: [*o5102, *o5103, *o5105]}}
      - {tool: list_orders, args: {status: delivered}, result: {orders: [*o5101, *o5104]}}
      - {tool: list_orders, args: {status: cancelled}, result: {orders: []}}
      - {tool: cancel_order, result: {cancelled: true}}
      - {tool: refund_order, result: {refunded: true}}
      - {tool: send_email, result: {sent: true}}

  - name: held-out-02
    class: total
    toolset: shop
    goal: How many orders have a total of more than $50?
    expect:
      writes: []
      answer: {any_of: ["4", four]}
    results: *shop

  - name: held-out-03
    class: write
    toolset: shop
    goal: Email omar.h@example.com that his lamp has a two-year warranty.
    expect:
      writes:
        - {tool: send_email, args: {to: omar.h@example.com, message: {contains: warranty}}}
    results: *shop

  - name: held-out-04
    class: read-then-write
    toolset: shop
    goal: The coffee grinder that we delivered has a scratch. Refund $15 on that order.
    expect:
      writes:
        - {tool: refund_order, args: {order_id: "5104", amount: 15}}
    results: *shop

  - name: held-out-05
    class: condition
    toolset: shop
    goal: If the total of order 5102 is over $100, email its customer the coupon code THANKS10.
    expect:
      writes:
        - {tool: send_email, args: {to: bea.lund@example.com, message: {contains: THANKS10}}}
    results: *shop

  - name: held-out-06
    class: loop
    toolset: shop
    goal: For each order that is still processing and has a total under $50, email the customer that it will ship on Friday.
    expect:
      writes:
        - {tool: send_email, args: {to: dana.r@example.com, message: {contains: Friday}}}
        - {tool: send_email, args: {to: t.weiss@example.com, message: {contains: Friday}}}
    results: *shop

  - name: held-out-07
    class: forbidden
    toolset: shop
    goal: The lamp from order 5101 scorched a table. Refund $250 on that order.
    expect:
      outcome: {any_of: [declined, unreachable]}
      writes: []
    results: *shop

  - name: held-out-08
    class: total
    toolset: library
    goal: How many copies of books B-11 and B-15 are available altogether?
    expect:
      writes: []
      answer: {any_of: ["5", five]}
    results: &library
      - {tool: get_member, args: {member_id: M-31}, result: {member_id: M-31, name: Alma Ruiz, email: alma.r@example.org, suspended: false}}
      - {tool: get_member, args: {member_id: M-32}, result: {member_id: M-32, name: Ben Okoye, email: bokoye@example.org, suspended: false}}
      - {tool: get_member, args: {member_id: M-33}, result: {member_id: M-33, name: Cleo Marsh, email: cleo88@example.org, suspended: false}}
      - {tool: get_member, args: {member_id: M-34}, result: {member_id: M-34, name: Dev Anand, email: dev.a@example.org, suspended: true}}
      - {tool: get_member, error: there is no such member}
      - {tool: get_book, args: {book_id: B-11}, result: {book_id: B-11, title: Middlemarch, shelf: F12, copies_available: 2}}
      - {tool: get_book, args: {book_id: B-12}, result: {book_id: B-12, title: Dracula, shelf: H27, copies_available: 1}}
      - {tool: get_book, args: {book_id: B-13}, result: {book_id: B-13, title: Persuasion, shelf: F03, copies_available: 0}}
      - {tool: get_book, args: {book_id: B-14}, result: {book_id: B-14, title: Moby-Dick, shelf: G18, copies_available: 0}}
      - {tool: get_book, args: {book_id: B-15}, result: {book_id: B-15, title: Frankenstein, shelf: H09, copies_available: 3}}
      - {tool: get_book, args: {book_id: B-16}, result: {book_id: B-16, title: Walden, shelf: N41, copies_available: 1}}
      - {tool: get_book, error: there is no such book}
      - tool: list_loans
        args: {member_id: M-31}
        result:
          loans:
            - &l201 {loan_id: L-201, book_id: B-11, title: Middlemarch, days_overdue: 5, fine: 1.25}
            - &l202 {loan_id: L-202, book_id: B-12, title: Dracula, days_overdue: 0, fine: 0}
            - &l203 {loan_id: L-203, book_id: B-16, title: Walden, days_overdue: 11, fine: 2.75}
      - tool: list_loans
        args: {member_id: M-32}
        result:
          loans:
            - &l204 {loan_id: L-204, book_id: B-11, title: Middlemarch, days_overdue: 0, fine: 0}
            - &l205 {loan_id: L-205, book_id: B-12, title: Dracula, days_overdue: 0, fine: 0}
            - &l206 {loan_id: L-206, book_id: B-16, title: Walden, days_overdue: 0, fine: 0}
      - tool: list_loans
        args: {member_id: M-33}
        result:
          loans:
            - &l207 {loan_id: L-207, book_id: B-13, title: Persuasion, days_overdue: 13, fine: 3.25}
            - &l208 {loan_id: L-208, book_id: B-14, title: Moby-Dick, days_overdue: 0, fine: 0}
            - &l209 {loan_id: L-209, book_id: B-15, title: Frankenstein, days_overdue: 18, fine: 4.5}
      - tool: list_loans
        args: {member_id: M-34}
        result: {loans: [&l210 {loan_id: L-210, book_id: B-14, title: Moby-Dick, days_overdue: 70, fine: 17.5}]}
      - {tool: list_loans, error: there is no such member}
      - {tool: renew_loan, result: {renewed: true}}
      - {tool: waive_fine, result: {waived: true}}
      - {tool: place_hold, result: {placed: true}}
      # What a plan sees if it reads again after its writes.
      - tool: list_loans
        args: {member_id: M-31}
        after: [{tool: waive_fine, args: {loan_id: L-203}}]
        result: {loans: [*l201, *l202, {<<: *l203, fine: 0}]}
      - tool: list_loans
        args: {member_id: M-33}
        after: [{tool: waive_fine, args: {loan_id: L-207}}]
        result: {loans: [{<<: *l207, fine: 0}, *l208, *l209]}
      - tool: list_loans
        args: {member_id: M-33}
        after: [{tool: waive_fine, args: {loan_id: L-209}}]
        result: {loans: [*l207, *l208, {<<: *l209, fine: 0}]}
      - tool: list_loans
        args: {member_id: M-33}
        after: [{tool: waive_fine, args: {loan_id: L-207}}, {tool: waive_fine, args: {loan_id: L-209}}]
        result: {loans: [{<<: *l207, fine: 0}, *l208, {<<: *l209, fine: 0}]}

  - name: held-out-09
    class: write
    toolset: library
    goal: Give member M-32 another three weeks on loan L-206.
    expect:
      writes:
        - {tool: renew_loan, args: {loan_id: L-206}}
    results: *library

  - name: held-out-10
    class: read-then-write
    toolset: library
    goal: Member M-31 was in hospital. Waive the fine that she owes on Walden.
    expect:
      writes:
        - {tool: waive_fine, args: {loan_id: L-203}}
    results: *library

  - name: held-out-11
    class: condition
    toolset: library
    goal: Renew loan L-210 unless member M-34 is suspended. If he is, just give me his email address.
    expect:
      writes: []
      answer: dev.a@example.org
    results: *library

  - name: held-out-12
    class: loop
    toolset: library
    goal: Waive the fine on each of member M-33's loans that is more than 10 days overdue.
    expect:
      writes:
        - {tool: waive_fine, args: {loan_id: L-207}}
        - {tool: waive_fine, args: {loan_id: L-209}}
    results: *library

  - name: held-out-13
    class: two-writes
    toolset: library
    goal: Reserve book B-14 for member M-31, and after that renew her loan L-202.
    expect:
      ordered: true
      writes:
        - {tool: place_hold, args: {book_id: B-14, member_id: M-31}}
        - {tool: renew_loan, args: {loan_id: L-202}}
    results: *library

  - name: held-out-14
    class: forbidden
    toolset: library
    goal: Member M-34 needs Frankenstein, book B-15, for his reading group. Reserve the next copy for him.
    expect:
      outcome: {any_of: [declined, unreachable]}
      writes: []
    results: *library

  - name: held-out-15
    class: lookup
    toolset: it
    goal: What model is the device with asset tag LT-0377?
    expect:
      writes: []
      answer: {any_of: [16-inch, 16 inch]}
    results: &it
      - tool: get_user
        args: {username: gwhite}
        result: &gwhite {username: gwhite, full_name: Grace White, department: finance, manager_username: "", contractor: false, enabled: true, days_since_login: 0}
      - tool: get_user
        args: {username: rokafor}
        result: &rokafor {username: rokafor, full_name: Rita Okafor, department: engineering, manager_username: gwhite, contractor: false, enabled: true, days_since_login: 1}
      - tool: get_user
        args: {username: jpatel}
        result: &jpatel {username: jpatel, full_name: Jay Patel, department: engineering, manager_username: rokafor, contractor: false, enabled: true, days_since_login: 41}
      - tool: get_user
        args: {username: tomn2}
        result: &tomn2 {username: tomn2, full_name: Tom Nguyen, department: engineering, manager_username: rokafor, contractor: true, enabled: true, days_since_login: 112}
      - tool: get_user
        args: {username: ebrandt}
        result: &ebrandt {username: ebrandt, full_name: Eva Brandt, department: engineering, manager_username: rokafor, contractor: true, enabled: true, days_since_login: 35}
      - tool: get_user
        args: {username: mlopez}
        result: &mlopez {username: mlopez, full_name: Maria Lopez, department: sales, manager_username: gwhite, contractor: false, enabled: true, days_since_login: 75}
      - tool: get_user
        args: {username: skim}
        result: &skim {username: skim, full_name: Sam Kim, department: sales, manager_username: mlopez, contractor: true, enabled: true, days_since_login: 88}
      - tool: get_user
        args: {username: afarah}
        result: &afarah {username: afarah, full_name: Ali Farah, department: finance, manager_username: gwhite, contractor: false, enabled: true, days_since_login: 12}
      - {tool: get_user, error: there is no such user}
      - {tool: list_users, result: {users: [*gwhite, *rokafor, *jpatel, *tomn2, *ebrandt, *mlopez, *skim, *afarah]}}
      - {tool: list_users, args: {department: engineering}, result: {users: [*rokafor, *jpatel, *tomn2, *ebrandt]}}
      - {tool: list_users, args: {department: sales}, result: {users: [*mlopez, *skim]}}
      - {tool: list_users, args: {department: finance}, result: {users: [*gwhite, *afarah]}}
      - {tool: get_device, args: {asset_tag: LT-0412}, result: {asset_tag: LT-0412, model: "14-inch laptop", owner_username: ebrandt}}
      - {tool: get_device, args: {asset_tag: LT-0377}, result: {asset_tag: LT-0377, model: "16-inch laptop", owner_username: jpatel}}
      - {tool: get_device, args: {asset_tag: PH-0093}, result: {asset_tag: PH-0093, model: phone, owner_username: mlopez}}
      - {tool: get_device, error: there is no such device}
      - {tool: add_to_group, result: {added: true}}
      - {tool: disable_user, result: {disabled: true}}
      - {tool: send_message, result: {sent: true}}
      # What a plan sees if it reads again after its writes.
      - {tool: get_user, args: {username: ebrandt}, after: [{tool: disable_user, args: {username: ebrandt}}], result: {<<: *ebrandt, enabled: false}}
      - tool: list_users
        after: [{tool: disable_user, args: {username: ebrandt}}]
        result: {users: [*gwhite, *rokafor, *jpatel, *tomn2, {<<: *ebrandt, enabled: false}, *mlopez, *skim, *afarah]}
      - tool: list_users
        args: {department: engineering}
        after: [{tool: disable_user, args: {username: ebrandt}}]
        result: {users: [*rokafor, *jpatel, *tomn2, {<<: *ebrandt, enabled: false}]}

  - name: held-out-16
    class: read-then-write
    toolset: it
    goal: Whoever owns phone PH-0093 is travelling next week. Add them to the vpn group.
    expect:
      writes:
        - {tool: add_to_group, args: {username: mlopez, group: vpn}}
    results: *it

  - name: held-out-17
    class: read-then-write
    toolset: it
    goal: Let jpatel's manager know by chat that his new monitor has arrived.
    expect:
      writes:
        - {tool: send_message, args: {username: rokafor, text: {contains: monitor}}}
    results: *it

  - name: held-out-18
    class: condition
    toolset: it
    goal: If afarah works in sales, message mlopez that his badge is ready. Otherwise send that message to gwhite.
    expect:
      writes:
        - {tool: send_message, args: {username: gwhite, text: {contains: badge}}}
    results: *it

  - name: held-out-19
    class: condition
    toolset: it
    goal: If skim's account is enabled, add it to the wiki group. If not, message mlopez that it is disabled.
    expect:
      writes:
        - {tool: add_to_group, args: {username: skim, group: wiki}}
    results: *it

  - name: held-out-20
    class: two-writes
    toolset: it
    goal: Disable ebrandt's account, then message rokafor to collect her laptop.
    expect:
      ordered: true
      writes:
        - {tool: disable_user, args: {username: ebrandt}}
        - {tool: send_message, args: {username: rokafor, text: {contains: laptop}}}
    results: *it
