models:
  default:
    base_url: ${LLAMA_URL:-http://127.0.0.1:8080/v1}
    name: smollm2-1.7b-instruct
    context_window: 8192
    max_output_tokens: 600
    temperature: 0
    price: {input: 0, output: 0}
# A small model runs on, and one core is slow.
limits: {max_steps: 8, max_replans: 1, max_model_calls: 6, max_time: 6m}
