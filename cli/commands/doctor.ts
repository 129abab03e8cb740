import type { KubeClient } from '../../kube/client';
import { checkApis } from '../doctor/apis';
import { checkArgo, checkArgoController } from '../doctor/argocd';
import { type CheckName, CHECKS, couldNotCheck, type Finding, skipped, type Verdict } from '../doctor/finding';
import { checkImages, type TrialOptions } from '../doctor/images';
import { checkPermissions } from '../doctor/permissions';
import { checkPlatform } from '../doctor/platform';
import { checkPullSecrets } from '../doctor/pull-secrets';
import { type Diagnosis, resultOf } from '../doctor/report';
import { checkStorage } from '../doctor/storage';
import { type Subject, subjectOf } from '../doctor/subject';
import { checkVersion } from '../doctor/version';
import { readSynthesized } from '../synthesized';

export interface DoctorOptions extends TrialOptions {
  readonly skip?: readonly CheckName[];
}

const RUN: Record<CheckName, (subject: Subject, options: DoctorOptions) => Promise<Verdict[]>> = {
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
  const subject = subjectOf(client, folder === undefined ? [] : await readSynthesized(folder));
  // An API server that is out of reach, or does not know the caller, is one error and not a finding of each check.
  await subject.discover({ apiVersion: 'v1', kind: 'Pod' });
  const findings: Finding[] = [];
  for (const check of CHECKS) {
    const verdicts = options.skip?.includes(check)
      ? [skipped('Left out by --skip.')]
      : await RUN[check](subject, options).catch((error: unknown) => [couldNotCheck(error)]);
    findings.push(...verdicts.map((verdict) => ({ check, ...verdict })));
  }
  return { version: 1, server: client.transport.credentials.server, folder, result: resultOf(findings), findings };
}
