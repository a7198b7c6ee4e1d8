// An OpenID provider (oidc-provider) and an MCP server (the TypeScript SDK) that accepts its tokens.
// The argument is the node_modules folder. It prints its address, and ends when its input does.
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const require = createRequire(process.argv[2] + "/");
const { default: Provider } = await import(pathToFileURL(require.resolve("oidc-provider")));
const { McpServer } = require("@modelcontextprotocol/sdk/server/mcp.js");
const { StreamableHTTPServerTransport } = require("@modelcontextprotocol/sdk/server/streamableHttp.js");
const { z } = require("zod");

const http = createServer();
await new Promise((ready) => http.listen(0, "127.0.0.1", ready));
const origin = `http://127.0.0.1:${http.address().port}`;
const resource = `${origin}/mcp`;

const counts = { refreshes: 0, writes: 0 };
const tokens = new Set();
let lifetime = 3600;
let down = false;

const provider = new Provider(origin, {
  clients: [{
    client_id: "registered", client_secret: "registered-secret", token_endpoint_auth_method: "client_secret_post",
    application_type: "native", redirect_uris: ["http://127.0.0.1/callback"], grant_types: ["authorization_code", "refresh_token"],
  }],
  clockTolerance: 0,
  rotateRefreshToken: true,
  ttl: { AccessToken: () => lifetime },
  features: {
    registration: { enabled: true },
    resourceIndicators: { enabled: true, getResourceServerInfo: () => ({ scope: "desk", audience: resource, accessTokenFormat: "opaque" }) },
  },
});
provider.on("access_token.saved", (token) => tokens.add(token));
provider.on("grant.success", (ctx) => (counts.refreshes += ctx.oidc.params.grant_type === "refresh_token" ? 1 : 0));
const authorize = provider.callback();

function desk(token) {
  const server = new McpServer({ name: "desk", version: "1" });
  const text = (...texts) => texts.map((text) => ({ type: "text", text }));
  const read = { annotations: { readOnlyHint: true } };
  server.registerTool("echo_token", read, () => ({ content: text(`You sent ${token}.`) }));
  server.registerTool("ticket", { ...read, outputSchema: { id: z.number() } }, () => ({ content: text("The printer is on fire."), structuredContent: { id: 7 } }));
  server.registerTool("search", read, () => ({ content: text("Found one:", '[{"id":7}]') }));
  server.registerTool("close", {}, () => ({ content: text(JSON.stringify({ closed: ++counts.writes })) }));
  return server;
}

async function serveMCP(req, res) {
  const sent = req.headers.authorization?.replace("Bearer ", "");
  const token = sent && (await provider.AccessToken.find(sent));
  if (token?.aud !== resource) {
    res.writeHead(401, { "WWW-Authenticate": `Bearer resource_metadata="${origin}/resource"` }).end();
    return;
  }
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
  await desk(sent).connect(transport);
  await transport.handleRequest(req, res);
}

const dropTokens = () => Promise.all([...tokens].map((token) => token.destroy()));
const controls = {
  counts() {},
  "short-tokens": () => (lifetime = 1),
  "long-tokens": () => (lifetime = 3600),
  down: () => (down = true),
  up: () => (down = false),
  "drop-tokens": dropTokens,
  revoke: () => Promise.all([dropTokens(), ...[...tokens].map((token) => provider.RefreshToken.revokeByGrantId(token.grantId))]),
};

http.on("request", async (req, res) => {
  const json = (value) => res.writeHead(200, { "Content-Type": "application/json" }).end(JSON.stringify(value));
  if (req.url === "/mcp") {
    await serveMCP(req, res);
  } else if (req.url === "/resource") {
    json({ resource, authorization_servers: [origin], scopes_supported: ["desk"] });
  } else if (req.url.startsWith("/control/")) {
    await controls[req.url.slice("/control/".length)]();
    json(counts);
  } else if (down) {
    res.writeHead(503).end();
  } else {
    authorize(req, res);
  }
});
process.stdin.on("end", () => process.exit()).resume();
console.log(`Serving at ${origin}/`);
