// Serves the built playground on the port that is its argument, or else on 8080 or any that is free.
import { join } from 'node:path';

import { serve } from './server.mjs';

const site = join(import.meta.dirname, '../site');
const port = process.argv.at(2);
const { url } = await (port ? serve(site, Number(port)) : serve(site, 8080).catch(() => serve(site, 0)));
console.log(`The playground is at ${url}`);
