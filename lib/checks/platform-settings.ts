import { z } from 'zod';
import { CONTROLLER_NAME } from '../api/v1/names';
import { parsePlatformSettings, PLATFORM_SETTINGS_VARIABLE, type PlatformSettings } from '../api/v1/platform/settings';
import type { Declared, Manifest } from './declared';

const container = z.object({ env: z.array(z.object({ name: z.string(), value: z.string().optional() })).default([]) });
const deployment = z.object({ template: z.object({ spec: z.object({ containers: z.array(container) }) }) });

export function isPlatformController({ kind, metadata }: Manifest): boolean {
  return kind === 'Deployment' && metadata.name === CONTROLLER_NAME;
}

/**
 * The settings that the controller will run with, if its Deployment is among these objects. A team's repository has no
 * such Deployment.
 */
export function findPlatformSettings(declared: readonly Pick<Declared, 'manifest'>[]): PlatformSettings | undefined {
  const controller = declared.find(({ manifest }) => isPlatformController(manifest));
  return controller && readPlatformSettings(controller.manifest);
}

/**
 * Reads the settings from the controller's Deployment. Returns `undefined` for any other object, and for settings that
 * cannot be parsed.
 */
export function readPlatformSettings(manifest: Manifest): PlatformSettings | undefined {
  if (!isPlatformController(manifest)) return undefined;
  const variables = deployment.safeParse(manifest.spec).data?.template.spec.containers.flatMap(({ env }) => env);
  try {
    return parsePlatformSettings(variables?.find(({ name }) => name === PLATFORM_SETTINGS_VARIABLE)?.value);
  } catch {
    return undefined;
  }
}
