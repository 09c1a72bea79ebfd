// Takes the sponsors' addresses out of the lock file. npm has no setting that leaves them out.
import { readFileSync, writeFileSync } from "node:fs";

const path = new URL("package-lock.json", import.meta.url);
const text = readFileSync(path, "utf8");
const lock = JSON.parse(text);
for (const entry of Object.values(lock.packages)) delete entry.funding;
const tidy = `${JSON.stringify(lock, null, 2)}\n`;
if (tidy !== text) writeFileSync(path, tidy); // a newer file makes `make` install again
