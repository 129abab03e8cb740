import path from 'node:path';
import { build } from 'esbuild';
import type { KubeObject } from '../../kube/objects';
import { CustomResourceDefinition, Deployment, namespacedResource, Service } from '../../kube/resources';
import { client } from './client';
import { eventually } from './eventually';
import { kubectl } from './kubectl';
import { sandboxUnderTest } from './sandbox';
import { untilGone } from './tenants';

/** The custom resource of the example controller. */
export interface Website extends KubeObject {
  spec: Record<string, unknown>;
  status?: Record<string, any>;
}

export const Websites = namespacedResource<Website>('cours.example.org/v1', 'Website', 'websites');
export const OlderWebsites = { ...Websites, apiVersion: 'cours.example.org/v1alpha1' };
export const WEBSITE_CRD = { name: 'websites.cours.example.org' };
export const WEBSITE_CONTROLLER = { namespace: 'website-controller', name: 'website-controller' };

/** Bundles the controller into the sandbox, in place of its image. `howdah` is resolved from the folder. */
export async function bundleWebsiteController(folder: string): Promise<void> {
  const outfile = path.join(sandboxUnderTest().layout.programs, 'website-controller.js');
  await build({ absWorkingDir: folder, entryPoints: ['controller.ts'], outfile, bundle: true, platform: 'node' });
}

export function untilControllerReady(): Promise<void> {
  return eventually(async () => {
    const { metadata, status } = (await client.get(Deployment, WEBSITE_CONTROLLER))!;
    const counts = { replicas: 2, updatedReplicas: 2, readyReplicas: 2 };
    expect(status).toMatchObject({ observedGeneration: metadata.generation, ...counts });
  });
}

/** Removes the controller. The CRD goes first, because deleting its objects may need the controller's webhook. */
export async function removeWebsiteController(): Promise<void> {
  const { name } = WEBSITE_CONTROLLER;
  await client.delete(CustomResourceDefinition, WEBSITE_CRD);
  await untilGone(CustomResourceDefinition, WEBSITE_CRD.name);
  const roles = [name, `${name}:view`, `${name}:edit`].map((role) => `clusterrole/${role}`);
  await kubectl(['delete', `namespace/${name}`, `clusterrolebinding/${name}`, ...roles, '--ignore-not-found']);
}

export function untilPhase(namespace: string, name: string, phase: string): Promise<Website> {
  return eventually(async () => {
    const website = (await client.get(Websites, { namespace, name }))!;
    expect(website.status).toMatchObject({ phase, observedGeneration: website.metadata.generation });
    return website;
  });
}

/** Waits until a Website is Running, and fetches the page from its Service. */
export async function fetchWebsitePage(namespace: string, name: string): Promise<string> {
  await untilPhase(namespace, name, 'Running');
  const { clusterIP, ports } = (await client.get(Service, { namespace, name }))!.spec!;
  const response = await fetch(`http://${clusterIP}:${ports![0]!.port}/`, { headers: { Connection: 'close' } });
  expect(response.headers.get('Content-Type')).toBe('text/html; charset=utf-8');
  return response.text();
}
