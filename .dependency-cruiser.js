// Which folder may import which. `npm run lint` checks it, and docs/architecture.md explains it.

const agentBase = ['lib/api', 'kube', 'agent/failover/protocol', 'agent/runtime', 'agent/postgres'];

/**
 * What each folder may import beside itself. A file belongs to the longest entry that holds it. In an entry that ends
 * in `/*`, each subfolder stands alone and may not import its neighbours.
 */
const folders = {
  'lib/api/schema': [],
  'lib/api/v1': ['lib/api/schema'],
  'lib/api/wire': ['lib/api/schema', 'lib/api/v1'],
  'lib/api/derive': ['lib/api/schema', 'lib/api/v1', 'lib/api/wire'],
  lib: ['lib/api'],

  kube: [],

  'controller/runtime': ['kube'],
  'controller/shared': ['lib/api', 'kube', 'controller/runtime'],
  'controller/tenant': ['lib/api', 'kube', 'controller/runtime', 'controller/shared'],
  'controller/cluster/model': ['lib/api', 'kube', 'controller/runtime'],
  'controller/cluster/core': ['lib/api', 'kube', 'controller/runtime', 'controller/shared', 'controller/cluster/model'],
  'controller/cluster/features/*': [
    ...['lib/api', 'kube', 'controller/runtime', 'controller/shared'],
    ...['controller/cluster/model', 'controller/cluster/core'],
  ],
  controller: ['lib/api', 'kube', 'controller'],

  'agent/failover/protocol': ['lib/api'],
  'agent/runtime': ['lib/api', 'kube'],
  'agent/postgres': agentBase,
  'agent/store': agentBase,
  'agent/supervisor': [...agentBase, 'agent/store'],
  'agent/failover': [...agentBase, 'agent/supervisor/feature.ts'],
  'agent/sources': [...agentBase, 'agent/store'],
  'agent/bootstrap': [...agentBase, 'agent/store', 'agent/sources'],
  'agent/replica-cluster': [...agentBase, 'agent/store', 'agent/sources', 'agent/failover'],
  'agent/upgrade': [...agentBase, 'agent/failover'],
  'agent/features/*': [...agentBase, 'agent/store', 'agent/upgrade', 'agent/supervisor/feature.ts'],
  'agent/programs/pooler': ['lib/api', 'kube', 'agent/runtime'],
  'agent/programs/verifier': [...agentBase, 'agent/store', 'agent/sources', 'agent/upgrade'],
  'agent/programs': ['lib/api', 'kube', 'agent'],
  agent: [],

  'cli/images': ['lib/api', 'kube'],
  'cli/terminal': ['lib/api'],
  'cli/manifests/yaml': ['lib/api'],
  'cli/manifests': ['lib', 'cli/manifests/yaml'],
  'cli/cluster': ['lib/api', 'kube', 'cli/terminal'],
  'cli/command-line': ['lib/api', 'kube', 'cli/terminal', 'cli/cluster'],
  'cli/commands/*': ['lib', 'kube', 'cli/images', 'cli/terminal', 'cli/manifests', 'cli/cluster', 'cli/command-line'],
  cli: ['kube', 'cli/command-line', 'cli/commands'],

  // These two show what a team writes, so they use the package's exports alone.
  apps: ['lib/index.ts'],
  examples: ['lib/index.ts', 'lib/schema.ts', 'controller/runtime/public.ts'],

  sandbox: ['kube', 'cli/images'],
};

const pattern = (folder) => `^${folder.replace('/*', '/([^/]+)')}(/|$)`;

function folderRule([folder, allowed]) {
  const nested = Object.keys(folders).filter((other) => other.startsWith(`${folder}/`));
  const itself = folder.replace('*', () => '$1');
  return {
    name: `imports-of-${folder}`,
    comment: `${folder} may import only ${[folder, ...allowed].join(', ')}.`,
    severity: 'error',
    from: { path: pattern(folder), ...(nested.length > 0 && { pathNot: nested.map(pattern) }) },
    to: { dependencyTypes: ['local', 'aliased'], pathNot: ['^package\\.json$', ...[itself, ...allowed].map(pattern)] },
  };
}

module.exports = {
  forbidden: [
    { name: 'no-circles', severity: 'error', from: {}, to: { circular: true } },
    ...Object.entries(folders).map(folderRule),
  ],
  options: {
    // Imports of types count too.
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
    doNotFollow: { path: 'node_modules' },
  },
};
