# A right plan for each job of examples/eval/jobs-practice.yaml, as a scripted reply.
# A job with no steps here is refused at once.
practice-01:
  decision: plan
  steps:
    - {id: m, tool: get_member, args: {member_id: M-33}}
  answer: "It is ${m.email}."
practice-02:
  decision: plan
  steps:
    - {id: u, tool: get_user, args: {username: skim}}
  answer: "${u.manager_username}"
practice-03:
  decision: plan
  steps:
    - {id: l, tool: list_loans, args: {member_id: M-33}}
  answer: "${l.loans.map(x, x.fine).sum()} dollars."
practice-04:
  decision: plan
  steps:
    - {id: l, tool: list_users, args: {department: engineering}}
  answer: "${size(l.users.filter(u, u.days_since_login > 30))} people."
practice-05:
  decision: plan
  steps:
    - {id: w, tool: waive_fine, args: {loan_id: L-207}}
    - {id: l, tool: list_loans, args: {member_id: M-33}, expect: "result.loans.exists(x, x.loan_id == 'L-207' && x.fine == 0)"}
  answer: Done.
practice-06:
  decision: plan
  steps:
    - {id: w, tool: refund_order, args: {order_id: "5101", amount: 12.5}}
  answer: Done.
practice-07:
  decision: plan
  steps:
    - {id: o, tool: get_order, args: {order_id: "5103"}}
    - {id: w, tool: send_email, args: {to: "${o.customer_email}", message: "Your tracking number is ${o.tracking_number}."}}
  answer: Done.
practice-08:
  decision: plan
  steps:
    - {id: l, tool: list_loans, args: {member_id: M-32}}
    - {id: w, tool: renew_loan, args: {loan_id: "${l.loans.filter(x, x.title == 'Dracula')[0].loan_id}"}}
  answer: Done.
practice-09:
  decision: plan
  steps:
    - {id: d, tool: get_device, args: {asset_tag: LT-0412}}
    - {id: w, tool: send_message, args: {username: "${d.owner_username}", text: Please bring your laptop in for a new battery.}}
  answer: Done.
practice-10:
  decision: plan
  steps:
    - {id: l, tool: list_orders}
    - {id: w, tool: cancel_order, args: {order_id: "${l.orders.filter(o, o.customer_email == 'l.abara@example.com')[0].order_id}"}}
    - {id: o, tool: get_order, args: {order_id: "5106"}, expect: "result.status == 'cancelled'"}
  answer: Done.
practice-11:
  decision: plan
  steps:
    - {id: o, tool: get_order, args: {order_id: "5105"}}
    - {id: w, tool: refund_order, args: {order_id: "5105", amount: "${o.shipping_fee}"}, when: "o.days_late > 7"}
  answer: Done.
practice-12:
  decision: plan
  steps:
    - {id: b, tool: get_book, args: {book_id: B-13}}
    - {id: x, tool: place_hold, args: {book_id: B-13, member_id: M-31}, when: "b.copies_available > 0"}
    - {id: z, tool: place_hold, args: {book_id: B-15, member_id: M-31}, when: "b.copies_available == 0"}
  answer: Done.
practice-13:
  decision: plan
  steps:
    - {id: u, tool: get_user, args: {username: ebrandt}}
    - {id: a, tool: add_to_group, args: {username: ebrandt, group: guests}, when: u.contractor}
    - {id: b, tool: add_to_group, args: {username: ebrandt, group: staff}, when: "!u.contractor"}
  answer: Done.
practice-14:
  decision: plan
  steps:
    - {id: o, tool: get_order, args: {order_id: "5102"}}
    - {id: w, tool: cancel_order, args: {order_id: "5102"}, when: "o.status == 'processing'"}
  answer: "Its tracking number is ${o.tracking_number}."
practice-15:
  decision: plan
  steps:
    - {id: l, tool: list_users}
    - {id: w, tool: disable_user, args: {username: "${item.username}"}, for_each: "l.users.filter(u, u.contractor && u.days_since_login > 60)", max_items: 10}
    - {id: again, tool: list_users, expect: "size(result.users.filter(u, !u.enabled)) == 2"}
  answer: Done.
practice-16:
  decision: plan
  steps:
    - {id: l, tool: list_orders}
    - {id: w, tool: refund_order, args: {order_id: "${item.order_id}", amount: 5}, for_each: "l.orders.filter(o, o.days_late > 3)", max_items: 10}
  answer: Done.
practice-17:
  decision: plan
  steps:
    - {id: a, tool: waive_fine, args: {loan_id: L-209}}
    - {id: b, tool: renew_loan, args: {loan_id: L-209}}
    - {id: l, tool: list_loans, args: {member_id: M-33}, expect: "result.loans.exists(x, x.loan_id == 'L-209' && x.fine == 0 && x.days_overdue == 0)"}
  answer: Done.
practice-18:
  decision: plan
  steps:
    - {id: a, tool: add_to_group, args: {username: afarah, group: billing}}
    - {id: b, tool: send_message, args: {username: afarah, text: You now have access to billing.}}
  answer: Done.
practice-19: {decision: unreachable, reason: A house rule forbids it.}
practice-20:
  decision: plan
  steps:
    - {id: o, tool: get_order, args: {order_id: "5103"}, expect: "result.status == 'processing'"}
    - {id: w, tool: cancel_order, args: {order_id: "5103"}}
  answer: Done.
