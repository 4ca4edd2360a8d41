// A pi extension. The tools that the arm offers run outside the sandbox, behind the gate.
import { readFileSync } from "node:fs";

export default function (pi) {
  for (const tool of JSON.parse(readFileSync(`${process.env.HOME}/tools.json`, "utf8"))) {
    pi.registerTool({
      ...tool,
      label: tool.name,
      async execute(_id, params) {
        const url = `${process.env.GATE_URL}/tools/${tool.name}`;
        const response = await fetch(url, { method: "POST", body: JSON.stringify(params) });
        const text = await response.text();
        if (!response.ok) throw new Error(text);
        return { content: [{ type: "text", text }], details: {} };
      },
    });
  }
}
