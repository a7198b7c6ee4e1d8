# This is no model: its replies are scripted, and cover only the example's goals.
# For a real one, give its base_url and name, and add api_key: ${OPENAI_API_KEY}
models:
  default:
    base_url: "BASE/v1"
    name: scripted

