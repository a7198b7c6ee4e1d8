// A help desk as an MCP server on stdio. Its comments are kept in comments.jsonl.
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const Ticket = z.object({ id: z.number().int(), title: z.string(), comments: z.array(z.string()) });
const Comment = z.object({ key: z.string(), ticket: z.number().int(), text: z.string() });

const file = "comments.jsonl";
const titles = new Map([
  [1, "The export is empty"],
  [2, "The invoice has the wrong address"],
]);

function readComments(): z.infer<typeof Comment>[] {
  const lines = existsSync(file) ? readFileSync(file, "utf8").split("\n") : [];
  return lines.filter((line) => line.trim() !== "").map((line) => Comment.parse(JSON.parse(line)));
}

function readTickets(): z.infer<typeof Ticket>[] {
  const comments = readComments();
  return [...titles].map(([id, title]) => ({
    id,
    title,
    comments: comments.filter((comment) => comment.ticket === id).map((comment) => comment.text),
  }));
}

function reply<T extends Record<string, unknown>>(result: T) {
  return { structuredContent: result, content: [{ type: "text" as const, text: JSON.stringify(result) }] };
}

serveStdio(() => {
  const server = new McpServer({ name: "desk", version: "1.0.0" });

  server.registerTool(
    "list_tickets",
    {
      description: "List the open tickets, with their comments.",
      outputSchema: z.object({ tickets: z.array(Ticket) }),
      annotations: { readOnlyHint: true },
    },
    () => reply({ tickets: readTickets() }),
  );

  server.registerTool(
    "add_comment",
    {
      description: "Add a comment to a ticket.",
      inputSchema: z.object({ ticket: z.number().int(), text: z.string().min(1) }),
      outputSchema: z.object({ ticket: z.number().int() }),
    },
    ({ ticket, text }, context) => {
      if (!titles.has(ticket)) {
        throw new Error(`there is no ticket ${ticket}: list_tickets gives their ids`);
      }
      // planward sends the same key on every attempt at one write. Other clients send none.
      const sent = context.mcpReq._meta?.["planward/idempotency-key"];
      const key = typeof sent === "string" ? sent : crypto.randomUUID();
      if (!readComments().some((comment) => comment.key === key)) {
        appendFileSync(file, JSON.stringify({ key, ticket, text }) + "\n");
      }
      return reply({ ticket });
    },
  );

  return server;
});
