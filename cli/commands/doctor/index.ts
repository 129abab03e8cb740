import type { KubeClient } from '../../../kube/client';
import { readSynthesized } from '../../manifests/inspect';
import { checkApis } from './apis';
import { checkArgo, checkArgoController } from './argocd';
import { type CheckContext, createCheckContext } from './context';
import {
  type CheckFinding,
  type CheckName,
  CHECKS,
  couldNotCheck,
  type Diagnosis,
  skipped,
  summarizeFindings,
  type Verdict,
} from './findings';
import { checkImages, type TrialOptions } from './images';
import { checkPermissions } from './permissions';
import { checkPlatform } from './platform';
import { checkPullSecrets } from './pull-secrets';
import { checkStorage } from './storage';
import { checkVersion } from './version';

export interface DoctorOptions extends TrialOptions {
  readonly skip?: readonly CheckName[];
}

const CHECK_FUNCTIONS: Record<CheckName, (subject: CheckContext, options: DoctorOptions) => Promise<Verdict[]>> = {
  version: checkVersion,
  apis: checkApis,
  storage: checkStorage,
  argocd: checkArgo,
  'argocd-controller': checkArgoController,
  permissions: checkPermissions,
  platform: checkPlatform,
  'pull-secrets': checkPullSecrets,
  images: checkImages,
};

export async function doctor(
  client: KubeClient,
  folder: string | undefined,
  options: DoctorOptions,
): Promise<Diagnosis> {
  const subject = createCheckContext(client, folder === undefined ? [] : await readSynthesized(folder));
  // An API server that is out of reach, or does not know the caller, is one error and not a finding of each check.
  await subject.discover({ apiVersion: 'v1', kind: 'Pod' });
  const findings: CheckFinding[] = [];
  for (const check of CHECKS) {
    const verdicts = options.skip?.includes(check)
      ? [skipped('Left out by --skip.')]
      : await CHECK_FUNCTIONS[check](subject, options).catch((error: unknown) => [couldNotCheck(error)]);
    findings.push(...verdicts.map((verdict) => ({ check, ...verdict })));
  }
  return {
    version: 1,
    server: client.transport.credentials.server,
    folder,
    result: summarizeFindings(findings),
    findings,
  };
}
