# A right plan for each job of examples/eval/jobs-tuning.yaml, as a scripted reply.
# A job with no steps here is refused at once.
tuning-01:
  decision: plan
  steps:
    - {id: b, tool: get_book, args: {book_id: B-12}}
  answer: "Shelf ${b.shelf}."
tuning-02:
  decision: plan
  steps:
    - {id: l, tool: list_orders, args: {status: processing}}
  answer: "${l.orders.map(o, o.total).sum()} dollars."
tuning-03:
  decision: plan
  steps:
    - {id: w, tool: add_to_group, args: {username: jpatel, group: vpn}}
  answer: Done.
tuning-04:
  decision: plan
  steps:
    - {id: o, tool: get_order, args: {order_id: "5104"}}
    - {id: w, tool: refund_order, args: {order_id: "5104", amount: "${o.total}"}}
  answer: Done.
tuning-05:
  decision: plan
  steps:
    - {id: l, tool: list_users}
    - {id: w, tool: disable_user, args: {username: "${l.users.filter(u, u.full_name == 'Tom Nguyen')[0].username}"}}
    - {id: u, tool: get_user, args: {username: tomn2}, expect: "!result.enabled"}
  answer: Done.
tuning-06:
  decision: plan
  steps:
    - {id: b, tool: get_book, args: {book_id: B-14}}
    - {id: w, tool: place_hold, args: {book_id: B-14, member_id: M-32}, when: "b.copies_available == 0"}
  answer: Done.
tuning-07:
  decision: plan
  steps:
    - {id: u, tool: get_user, args: {username: mlopez}}
    - {id: a, tool: disable_user, args: {username: mlopez}, when: "u.days_since_login > 90"}
    - {id: b, tool: send_message, args: {username: mlopez, text: Please change your password.}, when: "u.days_since_login <= 90"}
  answer: Done.
tuning-08:
  decision: plan
  steps:
    - {id: l, tool: list_loans, args: {member_id: M-31}}
    - {id: w, tool: renew_loan, args: {loan_id: "${item.loan_id}"}, for_each: "l.loans.filter(x, x.days_overdue > 0)", max_items: 10}
    - {id: again, tool: list_loans, args: {member_id: M-31}, expect: "result.loans.all(x, x.days_overdue == 0)"}
  answer: Done.
tuning-09:
  decision: plan
  steps:
    - {id: c, tool: cancel_order, args: {order_id: "5107"}}
    - {id: o, tool: get_order, args: {order_id: "5107"}, expect: "result.status == 'cancelled'"}
    - {id: m, tool: send_email, args: {to: dana.r@example.com, message: Order 5107 is cancelled.}}
  answer: Done.
tuning-10:
  decision: plan
  steps:
    - {id: m, tool: get_member, args: {member_id: M-34}, expect: "!result.suspended"}
    - {id: w, tool: place_hold, args: {book_id: B-13, member_id: M-34}}
  answer: Done.
