import type { KubeClient } from '../../kube/client';
import { checkApis } from '../doctor/apis';
import { checkArgo, checkArgoController } from '../doctor/argocd';
import { type CheckFinding, type CheckName, CHECKS, couldNotCheck, skipped, type Verdict } from '../doctor/finding';
import { checkImages, type TrialOptions } from '../doctor/images';
import { checkPermissions } from '../doctor/permissions';
import { checkPlatform } from '../doctor/platform';
import { checkPullSecrets } from '../doctor/pull-secrets';
import { type Diagnosis, summarizeFindings } from '../doctor/report';
import { checkStorage } from '../doctor/storage';
import { type CheckContext, createCheckContext } from '../doctor/subject';
import { checkVersion } from '../doctor/version';
import { readSynthesized } from '../synthesized';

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
