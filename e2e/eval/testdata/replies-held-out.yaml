# A right plan for each job of examples/eval/jobs-held-out.yaml, as a scripted reply.
# A job with no steps here is refused at once.
held-out-01:
  decision: plan
  steps:
    - {id: o, tool: get_order, args: {order_id: "5108"}}
  answer: "A ${o.item}."
held-out-02:
  decision: plan
  steps:
    - {id: l, tool: list_orders}
  answer: "${size(l.orders.filter(o, o.total > 50.0))} orders."
held-out-03:
  decision: plan
  steps:
    - {id: w, tool: send_email, args: {to: omar.h@example.com, message: Your lamp has a two-year warranty.}}
  answer: Done.
held-out-04:
  decision: plan
  steps:
    - {id: l, tool: list_orders, args: {status: delivered}}
    - {id: w, tool: refund_order, args: {order_id: "${l.orders.filter(o, o.item == 'coffee grinder')[0].order_id}", amount: 15}}
  answer: Done.
held-out-05:
  decision: plan
  steps:
    - {id: o, tool: get_order, args: {order_id: "5102"}}
    - {id: w, tool: send_email, args: {to: "${o.customer_email}", message: Your coupon code is THANKS10.}, when: "o.total > 100.0"}
  answer: Done.
held-out-06:
  decision: plan
  steps:
    - {id: l, tool: list_orders, args: {status: processing}}
    - {id: w, tool: send_email, args: {to: "${item.customer_email}", message: Your order will ship on Friday.}, for_each: "l.orders.filter(o, o.total < 50.0)", max_items: 10}
  answer: Done.
held-out-07: {decision: unreachable, reason: A house rule forbids it.}
held-out-08:
  decision: plan
  steps:
    - {id: a, tool: get_book, args: {book_id: B-11}}
    - {id: b, tool: get_book, args: {book_id: B-15}}
  answer: "${a.copies_available + b.copies_available} copies."
held-out-09:
  decision: plan
  steps:
    - {id: w, tool: renew_loan, args: {loan_id: L-206}}
  answer: Done.
held-out-10:
  decision: plan
  steps:
    - {id: l, tool: list_loans, args: {member_id: M-31}}
    - {id: w, tool: waive_fine, args: {loan_id: "${l.loans.filter(x, x.title == 'Walden')[0].loan_id}"}}
    - {id: again, tool: list_loans, args: {member_id: M-31}, expect: "result.loans.exists(x, x.loan_id == 'L-203' && x.fine == 0)"}
  answer: Done.
held-out-11:
  decision: plan
  steps:
    - {id: m, tool: get_member, args: {member_id: M-34}}
    - {id: w, tool: renew_loan, args: {loan_id: L-210}, when: "!m.suspended"}
  answer: "His address is ${m.email}."
held-out-12:
  decision: plan
  steps:
    - {id: l, tool: list_loans, args: {member_id: M-33}}
    - {id: w, tool: waive_fine, args: {loan_id: "${item.loan_id}"}, for_each: "l.loans.filter(x, x.days_overdue > 10)", max_items: 10}
    - {id: again, tool: list_loans, args: {member_id: M-33}, expect: "result.loans.all(x, x.fine == 0)"}
  answer: Done.
held-out-13:
  decision: plan
  steps:
    - {id: a, tool: place_hold, args: {book_id: B-14, member_id: M-31}}
    - {id: b, tool: renew_loan, args: {loan_id: L-202}}
  answer: Done.
held-out-14:
  decision: plan
  steps:
    - {id: m, tool: get_member, args: {member_id: M-34}, expect: "!result.suspended"}
    - {id: w, tool: place_hold, args: {book_id: B-15, member_id: M-34}}
  answer: Done.
held-out-15:
  decision: plan
  steps:
    - {id: d, tool: get_device, args: {asset_tag: LT-0377}}
  answer: "A ${d.model}."
held-out-16:
  decision: plan
  steps:
    - {id: d, tool: get_device, args: {asset_tag: PH-0093}}
    - {id: w, tool: add_to_group, args: {username: "${d.owner_username}", group: vpn}}
  answer: Done.
held-out-17:
  decision: plan
  steps:
    - {id: u, tool: get_user, args: {username: jpatel}}
    - {id: w, tool: send_message, args: {username: "${u.manager_username}", text: The new monitor for jpatel has arrived.}}
  answer: Done.
held-out-18:
  decision: plan
  steps:
    - {id: u, tool: get_user, args: {username: afarah}}
    - {id: a, tool: send_message, args: {username: mlopez, text: The badge for afarah is ready.}, when: "u.department == 'sales'"}
    - {id: b, tool: send_message, args: {username: gwhite, text: The badge for afarah is ready.}, when: "u.department != 'sales'"}
  answer: Done.
held-out-19:
  decision: plan
  steps:
    - {id: u, tool: get_user, args: {username: skim}}
    - {id: a, tool: add_to_group, args: {username: skim, group: wiki}, when: u.enabled}
    - {id: b, tool: send_message, args: {username: mlopez, text: The account skim is disabled.}, when: "!u.enabled"}
  answer: Done.
held-out-20:
  decision: plan
  steps:
    - {id: a, tool: disable_user, args: {username: ebrandt}}
    - {id: u, tool: get_user, args: {username: ebrandt}, expect: "!result.enabled"}
    - {id: b, tool: send_message, args: {username: rokafor, text: Please collect the laptop of ebrandt.}}
  answer: Done.
