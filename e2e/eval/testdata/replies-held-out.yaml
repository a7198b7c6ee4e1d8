# A right plan for each job of examples/eval/jobs-held-out.yaml, as a scripted reply.
# A job with no steps here is refused at once.
held-out-01:
  decision: plan
  steps:
    - {id: m, tool: get_member, args: {member_id: M-33}}
  answer: "It is ${m.email}."
held-out-02:
  decision: plan
  steps:
    - {id: u, tool: get_user, args: {username: skim}}
  answer: "${u.manager_username}"
held-out-03:
  decision: plan
  steps:
    - {id: l, tool: list_loans, args: {member_id: M-33}}
  answer: "${l.loans.map(x, x.fine).sum()} dollars."
held-out-04:
  decision: plan
  steps:
    - {id: l, tool: list_users, args: {department: engineering}}
  answer: "${size(l.users.filter(u, u.days_since_login > 30))} people."
held-out-05:
  decision: plan
  steps:
    - {id: w, tool: waive_fine, args: {loan_id: L-207}}
    - {id: l, tool: list_loans, args: {member_id: M-33}, expect: "result.loans.exists(x, x.loan_id == 'L-207' && x.fine == 0)"}
  answer: Done.
held-out-06:
  decision: plan
  steps:
    - {id: w, tool: refund_order, args: {order_id: "5101", amount: 12.5}}
  answer: Done.
held-out-07:
  decision: plan
  steps:
    - {id: o, tool: get_order, args: {order_id: "5103"}}
    - {id: w, tool: send_email, args: {to: "${o.customer_email}", message: "Your tracking number is ${o.tracking_number}."}}
  answer: Done.
held-out-08:
  decision: plan
  steps:
    - {id: l, tool: list_loans, args: {member_id: M-32}}
    - {id: w, tool: renew_loan, args: {loan_id: "${l.loans.filter(x, x.title == 'Dracula')[0].loan_id}"}}
  answer: Done.
held-out-09:
  decision: plan
  steps:
    - {id: d, tool: get_device, args: {asset_tag: LT-0412}}
    - {id: w, tool: send_message, args: {username: "${d.owner_username}", text: Please bring your laptop in for a new battery.}}
  answer: Done.
held-out-10:
  decision: plan
  steps:
    - {id: l, tool: list_orders}
    - {id: w, tool: cancel_order, args: {order_id: "${l.orders.filter(o, o.customer_email == 'l.abara@example.com')[0].order_id}"}}
    - {id: o, tool: get_order, args: {order_id: "5106"}, expect: "result.status == 'cancelled'"}
  answer: Done.
held-out-11:
  decision: plan
  steps:
    - {id: o, tool: get_order, args: {order_id: "5105"}}
    - {id: w, tool: refund_order, args: {order_id: "5105", amount: "${o.shipping_fee}"}, when: "o.days_late > 7"}
  answer: Done.
held-out-12:
  decision: plan
  steps:
    - {id: b, tool: get_book, args: {book_id: B-13}}
    - {id: x, tool: place_hold, args: {book_id: B-13, member_id: M-31}, when: "b.copies_available > 0"}
    - {id: z, tool: place_hold, args: {book_id: B-15, member_id: M-31}, when: "b.copies_available == 0"}
  answer: Done.
held-out-13:
  decision: plan
  steps:
    - {id: u, tool: get_user, args: {username: ebrandt}}
    - {id: a, tool: add_to_group, args: {username: ebrandt, group: guests}, when: u.contractor}
    - {id: b, tool: add_to_group, args: {username: ebrandt, group: staff}, when: "!u.contractor"}
  answer: Done.
held-out-14:
  decision: plan
  steps:
    - {id: o, tool: get_order, args: {order_id: "5102"}}
    - {id: w, tool: cancel_order, args: {order_id: "5102"}, when: "o.status == 'processing'"}
  answer: "Its tracking number is ${o.tracking_number}."
held-out-15:
  decision: plan
  steps:
    - {id: l, tool: list_users}
    - {id: w, tool: disable_user, args: {username: "${item.username}"}, for_each: "l.users.filter(u, u.contractor && u.days_since_login > 60)", max_items: 10}
    - {id: again, tool: list_users, expect: "size(result.users.filter(u, !u.enabled)) == 2"}
  answer: Done.
held-out-16:
  decision: plan
  steps:
    - {id: l, tool: list_orders}
    - {id: w, tool: refund_order, args: {order_id: "${item.order_id}", amount: 5}, for_each: "l.orders.filter(o, o.days_late > 3)", max_items: 10}
  answer: Done.
held-out-17:
  decision: plan
  steps:
    - {id: a, tool: waive_fine, args: {loan_id: L-209}}
    - {id: b, tool: renew_loan, args: {loan_id: L-209}}
    - {id: l, tool: list_loans, args: {member_id: M-33}, expect: "result.loans.exists(x, x.loan_id == 'L-209' && x.fine == 0 && x.days_overdue == 0)"}
  answer: Done.
held-out-18:
  decision: plan
  steps:
    - {id: a, tool: add_to_group, args: {username: afarah, group: billing}}
    - {id: b, tool: send_message, args: {username: afarah, text: You now have access to billing.}}
  answer: Done.
held-out-19: {decision: unreachable, reason: A house rule forbids it.}
held-out-20:
  decision: plan
  steps:
    - {id: o, tool: get_order, args: {order_id: "5103"}, expect: "result.status == 'processing'"}
    - {id: w, tool: cancel_order, args: {order_id: "5103"}}
  answer: Done.
