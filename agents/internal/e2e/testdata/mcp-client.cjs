// Uses `baton mcp` through the official TypeScript SDK, and prints what came of each call.
const { Client } = require("@modelcontextprotocol/sdk/client/index.js")
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js")

async function main(agent) {
  const client = new Client({ name: "outside", version: "1" })
  await client.connect(new StdioClientTransport({ command: "baton", args: ["mcp", "api", agent], env: process.env }))
  const { tools } = await client.listTools()
  console.log("tools:", ...tools.map((tool) => tool.name).sort())
  const calls = { write_file: { path: "note", content: `from ${agent}` }, read_file: { path: "note" }, status: {} }
  for (const [name, args] of Object.entries(calls)) {
    const result = await client.callTool({ name, arguments: args }).catch((error) => ({ isError: true, content: [{ text: error.message }] }))
    console.log(`${name}: ${result.isError ? "refused" : "done"}:`, result.content[0].text)
  }
  await client.close()
}

main(process.argv[2])
