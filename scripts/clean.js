// Removes the folders of build/ that are packed. tsc only adds files, so the output of deleted sources would be
// shipped.
const { rmSync } = require('node:fs');
const path = require('node:path');
const { files } = require('../package.json');

for (const name of files.filter((each) => each.startsWith('build/'))) {
  rmSync(path.join(__dirname, '..', name), { recursive: true, force: true });
}
