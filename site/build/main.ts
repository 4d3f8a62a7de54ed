// `npm start`: builds the site, and serves it unless given --no-serve.

import { parseArgs } from "node:util";
import { serve } from "./server.ts";
import { SITE, buildSite } from "./site.ts";
import { buildModule } from "./tools.ts";

try {
  const { values } = parseArgs({
    options: { port: { type: "string", default: "8000" }, "no-serve": { type: "boolean" } },
  });
  buildModule();
  buildSite();
  console.log(`The site is in ${SITE}`);
  if (!values["no-serve"]) console.log(`Open ${(await serve(SITE, Number(values.port))).url}`);
} catch (error) {
  console.error(`error: ${error instanceof Error ? error.message : String(error)}`);
  process.exitCode = 1;
}
