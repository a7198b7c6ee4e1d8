usual:
  claims: &claims
    - {id: accounts, text: The new hire has accounts}
    - {id: equipped, text: A laptop is on order}
    - {id: admitted, text: A badge is on order}
    - {id: trained, text: The new hire's courses are booked}
  steps:
    - &hire
      id: hire
      title: Look up the new hire
      tool: get_employee
      args: {employee_id: E204}
    - &email
      id: email
      title: "IT: create the email account"
      tool: create_account
      args: {employee_id: "${hire.employee_id}", system: email}
      expect: result.active
      independent: true
    - &chat
      id: chat
      title: "IT: create the chat account"
      why: Chat signs in with the email account.
      tool: create_account
      args: {employee_id: "${hire.employee_id}", system: chat}
      needs: [email]
      expect: result.active
      independent: true
      supports: [accounts]
    - &badge
      id: badge
      title: "Facilities: order a badge"
      tool: order_equipment
      args: {employee_id: "${hire.employee_id}", item: badge}
      expect: result.active
      independent: true
      supports: [admitted]
    - id: stock
      title: "Facilities: check the laptop's stock"
      tool: check_equipment
      args: {item: "${hire.laptop}"}
      expect: result.in_stock > 0
    - id: laptop
      title: "Facilities: order the laptop"
      tool: order_equipment
      args: {employee_id: "${hire.employee_id}", item: "${stock.item}"}
      require: stock.in_stock > 0
      expect: result.active
      independent: true
      supports: [equipped]
    - &security
      id: security
      title: "Training: book the security course"
      tool: enroll
      args: {employee_id: "${hire.employee_id}", course: security}
      expect: result.active
      independent: true
    - &choice
      id: choice
      title: Ask the manager for a second course
      tool: ask_user
      args:
        question: "To the manager: which course should the new ${hire.role} take after security?"
        options: [sql, statistics]
      needs: [security]
    - &course
      id: course
      title: "Training: book the manager's choice"
      tool: enroll
      args: {employee_id: "${hire.employee_id}", course: "${choice.answer}"}
      expect: result.active
      independent: true
      supports: [trained]
  answer: "The new ${hire.role} has email and chat, a badge and a ${stock.item} on order, and seats in the security and ${choice.answer} courses."

other_laptop:
  claims: *claims
  steps:
    - *hire
    - *email
    - *chat
    - *badge
    - id: other_stock
      title: "Facilities: check the alternative's stock"
      tool: check_equipment
      args: {item: "${stock.alternative}"}
      expect: result.in_stock > 0
    - id: laptop
      title: "Facilities: order the alternative laptop"
      why: The usual model is out of stock.
      tool: order_equipment
      args: {employee_id: "${hire.employee_id}", item: "${other_stock.item}"}
      require: other_stock.in_stock > 0
      expect: result.active
      independent: true
      supports: [equipped]
    - *security
    - *choice
    - *course
  answer: "The new ${hire.role} has email and chat, a badge and a ${other_stock.item} on order (the ${stock.item} is out of stock), and seats in the security and ${choice.answer} courses."
