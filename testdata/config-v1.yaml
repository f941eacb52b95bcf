version: 1
model: work
budget: 8k
resource_budget: 4000
tool_timeout: 30s
temperature: 0
allow: ["campus:*"]
deny: [book-room]
models:
  work:
    model: qwen3-32b
    provider: vllm
    base_url: https://models.example.com/v1
    api_key: ${API_KEY}
    body: {top_k: 20}
    window: 32k
servers:
  campus: {command: kunna-agent, args: [serve, demo]}
  old: {url: "https://old.example.com/sse", type: sse, headers: {X-Team: blue}}
