import { findOverriddenParameters } from '../api/derive/parameters';
import type { Cluster } from '../api/v1/cluster/kind';
import type { Declared, Finding } from './declared';

/** Only ever a warning, since such a spec is valid. */
export function findParametersWithoutEffect(databases: readonly Declared<Cluster>[]): Finding[] {
  return databases.flatMap((at): Finding[] => {
    const { parameters = {}, indexAdvisor } = at.manifest.spec;
    const advisor = indexAdvisor?.mode !== undefined && indexAdvisor.mode !== 'Disabled';
    return findOverriddenParameters(parameters, advisor).map(({ name, value, instead, harm }) => ({
      severity: 'warning',
      at,
      field: `spec.parameters.${name}`,
      value,
      problem: `is not applied and stays "${instead}", since otherwise ${harm}`,
      fix: 'Remove it from the parameters.',
    }));
  });
}
