# yaml-language-server: $schema=../../plan/plan.schema.json
goal: Give an account store credit for a late delivery.
vars:
  account: A-100
  cents: 1500
claims:
  - {id: credited, text: The account has the credit}
steps:
  - id: before
    tool: get_balance
    args: {account: "${vars.account}"}
  - id: credit
    tool: add_credit
    args: {account: "${vars.account}", cents: "${vars.cents}"}
    expect: result.cents >= before.cents + vars.cents
    supports: [credited]
answer: The balance went from ${before.cents} to ${credit.cents} cents.
